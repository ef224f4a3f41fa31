# The default of 5 neighbours gives so many probabilities of 0 that log loss means little.
title: Nearest neighbours
look: ["#a6761d", "<"]
classifier: {_target_: sklearn.neighbors.KNeighborsClassifier, n_neighbors: 15}
regressor: {_target_: sklearn.neighbors.KNeighborsRegressor, n_neighbors: 15, weights: distance}
params: {}
input: one_hot
cost: 0.4
