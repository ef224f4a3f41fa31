# TransTab with the settings of its authors' first example, trained on one table.
classifier: {_target_: tabtranselu.baselines.transtab.TransTabClassifier}
regressor: {_target_: tabtranselu.baselines.transtab.TransTabRegressor}
params: {}
input: raw
cost: 600
