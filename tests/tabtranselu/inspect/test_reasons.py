import numpy as np
import pandas as pd

from tabtranselu.inspect import reasons


def test_planted_effects_are_recovered(monkeypatch):
    random = np.random.default_rng(100)
    X = pd.DataFrame(random.normal(size=(40, 5)), columns=["a", "b", "c", "d (1)", "d (2)"])
    X["shop"] = pd.Categorical(random.choice(["x", "y", None], 40))

    def answer(rows):
        value = 3 * rows["a"] + rows["a"] * rows["b"] + rows["d (1)"] - rows["d (2)"]
        return (7 + value + 5 * (rows["shop"] == "y")).to_numpy()[:, None]

    groups = {name: [name] for name in ("a", "b", "c", "shop")} | {"d": ["d (1)", "d (2)"]}
    baseline = {name: [0.0, 0.0] for name in X} | {"shop": ["x", "y"]}
    monkeypatch.setattr(reasons, "_CELLS_AT_ONCE", 2_000)  # several batches
    found, base = reasons.contributions(
        answer, X, baseline=baseline, groups=groups, outputs=np.zeros(40, int)
    )
    pair = X["a"] * X["b"] / 2
    shop = 5 * (X["shop"] == "y") - 2.5
    planted = [3 * X["a"] + pair, pair, 0 * pair, shop, X["d (1)"] - X["d (2)"]]
    np.testing.assert_allclose(found, np.column_stack(planted), atol=1e-12)
    top = reasons.strongest(found, X.assign(d="text"), 2)
    assert top["reason_1"].tolist() == found.abs().idxmax(axis=1).tolist()
    np.testing.assert_allclose(base + top.select_dtypes(float).sum(axis=1), answer(X)[:, 0])
