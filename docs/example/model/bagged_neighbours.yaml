classifier: {_target_: my_models.BaggedNeighbours}
regressor: {_target_: my_models.BaggedNeighboursRegressor}
params: {neighbours: 7}
input: one_hot
search:
  neighbours: {low: 1, high: 25}
