# The commonest class, with class shares as probabilities; for regression, the best constant.
title: Constant guess
look: ["#999999", "*"]
classifier: {_target_: sklearn.dummy.DummyClassifier}
regressor: {_target_: sklearn.dummy.DummyRegressor}
params: {}
input: raw
cost: 0.01
losses:
  absolute_error: {strategy: median}
  quantile: {strategy: quantile, quantile: LEVEL}
  poisson: {}
