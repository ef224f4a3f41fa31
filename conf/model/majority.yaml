# The commonest class, with class shares as probabilities; for regression, the mean.
title: Constant guess
look: ["#999999", "*"]
classifier: {_target_: sklearn.dummy.DummyClassifier}
regressor: {_target_: sklearn.dummy.DummyRegressor}
params: {}
input: raw
cost: 0.01
