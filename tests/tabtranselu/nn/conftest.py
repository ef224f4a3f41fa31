import shutil

import pytest
import torch

from tabtranselu.nn.kernels import native


@pytest.fixture(params=["compiled", "torch"])
def kernels(request, monkeypatch):
    monkeypatch.setenv("TABTRANSELU_KERNELS", request.param)
    if request.param == "compiled" and not shutil.which("cc"):
        pytest.skip("no C compiler")
    assert native.available() == (request.param == "compiled")
    torch.manual_seed(0)


@pytest.fixture
def agree():
    """Check that two outputs are equal, and so are their gradients."""

    def check(ours, theirs, inputs):
        torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=2e-5)
        direction = torch.randn_like(ours)
        gradients = (torch.autograd.grad(out, inputs, direction) for out in (ours, theirs))
        torch.testing.assert_close(*gradients, rtol=1e-4, atol=2e-4)

    return check
