# SAINT with the defaults of its authors' training script, without pre-training.
title: SAINT
look: ["#6b6ecf", "P"]
classifier: {_target_: tabtranselu.baselines.saint.SaintClassifier}
regressor: {_target_: tabtranselu.baselines.saint.SaintRegressor}
params: {}
input: raw
cost: 1000
