# As the paper ran it: library defaults.
classifier: {_target_: sklearn.ensemble.RandomForestClassifier}
regressor: {_target_: sklearn.ensemble.RandomForestRegressor}
params: {}
input: label_encoded
cost: 1.2
