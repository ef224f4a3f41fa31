"""Small fits whose predictions must be the same, to the bit, on every processor.

``python -m tests.digests`` prints their digests. After a change that is meant to move the results,
``python -m tests.digests > tests/digests.json`` records the new ones.
"""

import hashlib
import json

import numpy as np
import pandas as pd

from tabtranselu import TabTranSELUClassifier, TabTranSELURegressor
from tabtranselu.baselines.tabtransformer import TabTransformerClassifier, TabTransformerRegressor

MODELS = {
    "paper": TabTranSELUClassifier.paper(epochs=1),
    "paper without SELU": TabTranSELUClassifier.paper(
        epochs=1, width=24, activation="relu", norm="layer_norm", layer_dropout=0.1
    ),
    "compact, sharing tokens": TabTranSELURegressor.from_recipe(
        "compact", epochs=2, members=2, most_tokens=5
    ),
    # These two are set to reach the cool-down in few epochs.
    "default classifier": TabTranSELUClassifier(epochs=3, members=2, cooldown=7),
    "default regressor": TabTranSELURegressor(epochs=3, members=2, cooldown=7),
    "quantile loss": TabTranSELURegressor(epochs=2, members=2, quantile=0.9),
    "Poisson loss": TabTranSELURegressor(epochs=2, members=2, loss="poisson"),
    "TabTransformer classifier": TabTransformerClassifier(epochs=2),
    "TabTransformer regressor": TabTransformerRegressor(epochs=2, keras_attention=True),
}


def table(rows=300):
    """Features and a numeric target, made without libm, which differs between systems."""
    random = np.random.RandomState(100)
    features = pd.DataFrame(
        {
            "share": np.where(random.rand(rows) < 0.1, np.nan, random.rand(rows)),
            "age": random.randint(18, 35, rows).astype(float),
            "income": random.rand(rows) * random.rand(rows) * 1e6,
            "serial": random.rand(rows) * 1e12,
        }
    )
    for name, levels in {"region": 3, "shop": 12, "plan": 5}.items():
        features[name] = [f"{name} {level}" for level in random.randint(levels, size=rows)]
    target = features["age"] % 3 + features["income"] / 3e5 + (features["region"] == "region 1")
    target += 2 * (features["income"] > features["serial"] / 2e6)  # for a generated feature
    return features, target.to_numpy() + random.rand(rows)


def predictions(model):
    """Fit the model, and return what it predicts and what it predicted out of fold."""
    features, target = table()
    model.set_params(random_state=100, device="cpu")
    if hasattr(model, "predict_proba"):
        answers = model.fit(features, np.digitize(target, [2, 4])).predict_proba(features)
    else:
        answers = model.fit(features, target).predict(features)
    out_of_fold = getattr(model, "oof_predictions_", np.zeros(0))
    return np.concatenate([answers.ravel(), out_of_fold[~np.isnan(out_of_fold)]])


def digests():
    """By model. One that makes no promise on this processor says so in place of its digest."""
    by_model = {}
    for name, model in MODELS.items():
        by_model[name] = hashlib.sha256(predictions(model).tobytes()).hexdigest()[:16]
        if model.runtime_["reproducible"] != "yes":
            by_model[name] = f"not reproducible: {model.runtime_['kernels']}"
    return by_model


if __name__ == "__main__":
    print(json.dumps(digests(), indent=1))
