import pytest
import torch

from tabtranselu.engine.neighbours import nearest
from tabtranselu.nn import memory


@pytest.mark.parametrize(("rows", "stored", "count"), [(1, 4, 9), (17, 40, 2), (150, 1000, 32)])
def test_it_finds_what_sorting_finds(kernels, rows, stored, count):
    queries = torch.randn(3, rows, 19)
    keys = torch.randn(3, stored, 19)
    positions, distances = nearest(queries, keys, keys.square().sum(-1)[:, None] / 2, count)
    all_distances = torch.cdist(queries.double(), keys.double())
    by_sorting = all_distances.argsort()[..., :count]
    torch.testing.assert_close(distances, all_distances.gather(-1, positions).float())
    assert (positions.sort().values == by_sorting.sort().values).all()
    assert nearest(queries * torch.nan, keys, keys[..., 0][:, None], count)[0].max() < stored


def test_a_patched_search_takes_effect(monkeypatch):
    monkeypatch.setattr(memory, "nearest", lambda *arguments: "patched")
    keys = torch.zeros(1, 4, 2)
    assert nearest(keys, keys, torch.zeros(1, 1, 4), 2) == "patched"
