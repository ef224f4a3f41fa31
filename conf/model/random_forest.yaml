# As the paper ran it: library defaults.
title: Random forest
look: ["#7a8b1f", "P"]
classifier: {_target_: sklearn.ensemble.RandomForestClassifier}
regressor: {_target_: sklearn.ensemble.RandomForestRegressor}
params: {}
input: label_encoded
cost: 1.2
losses:
  poisson: {criterion: poisson}
