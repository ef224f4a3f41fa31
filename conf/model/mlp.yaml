# As the paper ran it: library defaults, on unscaled numbers and integer codes.
title: MLP
look: ["#b187d6", "p"]
classifier: {_target_: sklearn.neural_network.MLPClassifier}
regressor: {_target_: sklearn.neural_network.MLPRegressor}
params: {}
input: label_encoded
cost: 1.2
search:
  hidden_layer_sizes: {choices: [[64], [256], [128, 128], [256, 128, 64]]}
  alpha: {low: 1.0e-5, high: 10.0, log: true}
  learning_rate_init: {low: 0.0003, high: 0.01, log: true}
