# The published model. Any parameter of the estimator can go under `params`.
title: TabTranSELU
look: ["#e8811a", "s"]
classifier: {_target_: tabtranselu.estimators.TabTranSELUClassifier.paper}
regressor: {_target_: tabtranselu.estimators.TabTranSELURegressor.paper}
params: {}
input: raw
ours: true
bags: true
cost: 4
search:
  learning_rate: {low: 0.0005, high: 0.01, log: true}
  decay_rate: {low: 0.85, high: 1.0}
  epochs: {low: 2, high: 8}
  width: {choices: [16, 32, 64]}
  scaling: {choices: [none, standard]}
  pooling: {choices: [flatten, mean]}
