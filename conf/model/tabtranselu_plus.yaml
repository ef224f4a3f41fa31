# The recipe "plus": the default of release 0.2.
title: TabTranSELU plus
look: ["#d1342f", "o"]
classifier: {_target_: tabtranselu.estimators.TabTranSELUClassifier.from_recipe, recipe: plus}
regressor: {_target_: tabtranselu.estimators.TabTranSELURegressor.from_recipe, recipe: plus}
params: {}
input: raw
ours: true
bags: true
cost: 50
search:
  learning_rate: {low: 0.003, high: 0.03, log: true}
  dropout: {low: 0.0, high: 0.4}
  weight_decay: {low: 0.003, high: 0.5, log: true}
  width: {choices: [8, 16]}
  head_layers: {choices: [[64], [256], [96, 48], [128, 128]]}
