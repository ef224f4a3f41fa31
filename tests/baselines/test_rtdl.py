import numpy as np
import pytest
from sklearn.preprocessing import QuantileTransformer

from tabtranselu.baselines.rtdl import RtdlRegressor


def test_numbers_are_those_of_the_authors_noisy_quantile_transformer():
    generator = np.random.default_rng(0)
    skewed = generator.lognormal(size=3000)
    X = np.column_stack([skewed, skewed.round(), np.where(skewed < 2, 0, skewed), skewed > 3])
    noisy = X + generator.normal(0, 1e-5, X.shape)
    theirs = QuantileTransformer(output_distribution="normal").fit(noisy).transform(X)
    ours = RtdlRegressor(epochs=0).fit(X, skewed).encode(X)[0][:, :, 0]
    assert np.abs(ours - theirs).mean(0) == pytest.approx(0, abs=0.05)
