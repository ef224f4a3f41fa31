# TransTab with the settings of its authors' first example, trained on one table.
title: TransTab
look: ["#b5651d", "d"]
classifier: {_target_: tabtranselu.baselines.transtab.TransTabClassifier}
regressor: {_target_: tabtranselu.baselines.transtab.TransTabRegressor}
params: {}
input: raw
cost: 600
