# SAINT with the defaults of its authors' training script, without pre-training.
classifier: {_target_: tabtranselu.baselines.saint.SaintClassifier}
regressor: {_target_: tabtranselu.baselines.saint.SaintRegressor}
params: {}
input: raw
cost: 1000
