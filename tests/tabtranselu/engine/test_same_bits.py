"""The same seed gives the same predictions, whatever the instruction set or the threads."""

import json
import os
import platform
import shutil
import subprocess
import sys

import pytest
import torch
from numpy._core._multiarray_umath import __cpu_dispatch__ as numpy_instruction_sets
from platformdirs import user_cache_path

from tabtranselu import TabTranSELUClassifier
from tabtranselu.engine import library
from tests import digests
from tests.processes import ROOT

HAS_FMA = library.instruction_set() != "DEFAULT" or platform.machine() in ("aarch64", "arm64")
COMMITTED = json.loads((ROOT / "tests" / "digests.json").read_text())

pytestmark = pytest.mark.skipif(
    not (shutil.which("cc") and HAS_FMA), reason="no C compiler, or no fused multiply-add"
)
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="not an x86 processor")


def digests_in_a_new_process(**environment):
    """NumPy runs there without any of its own vector instructions."""
    environment["NPY_DISABLE_CPU_FEATURES"] = " ".join(numpy_instruction_sets)
    process = subprocess.run(
        [sys.executable, "-m", "tests.digests"],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("threads", [1, 3])
def test_with_this_processors_widest_vectors(threads):
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        assert digests.digests() == COMMITTED
    finally:
        torch.set_num_threads(before)


@pytest.mark.skipif(library.instruction_set() != "AVX512", reason="no AVX-512 to step down from")
@pytest.mark.slow
def test_with_avx2():
    assert digests_in_a_new_process(ATEN_CPU_CAPABILITY="avx2") == COMMITTED


@x86_only
@pytest.mark.slow
def test_with_neons_width_and_without_torchs_vector_kernels():
    # A library's name does not cover CC, so this build has a cache of its own.
    cache = user_cache_path("tabtranselu") / "4-lanes"
    narrow = digests_in_a_new_process(
        ATEN_CPU_CAPABILITY="default", CC="cc -mfma -DLANES=4", TABTRANSELU_CACHE=str(cache)
    )
    assert narrow == COMMITTED


@x86_only
@pytest.mark.slow
def test_without_fused_multiply_add_the_engine_runs_and_promises_nothing():
    on_sse2 = digests_in_a_new_process(ATEN_CPU_CAPABILITY="default")
    assert set(on_sse2.values()) == {"not reproducible: compiled"}


def test_torch_and_the_memory_promise_nothing(monkeypatch):
    features, target = digests.table(rows=100)

    def runtime(**settings):
        settings |= {"generated_features": 0, "screening": False}
        model = TabTranSELUClassifier(epochs=1, members=1, **settings).fit(features, target > 2)
        return model.runtime_["kernels"], model.runtime_["reproducible"]

    assert runtime(neighbours=8) == ("compiled", "no")
    monkeypatch.setenv("TABTRANSELU_KERNELS", "torch")
    assert runtime() == ("torch", "no")
