# ExcelFormer from pytorch-frame, with its authors' default settings and their Hidden-Mix.
title: ExcelFormer
look: ["#217346", "X"]
classifier: {_target_: tabtranselu.baselines.excelformer.ExcelFormerClassifier}
regressor: {_target_: tabtranselu.baselines.excelformer.ExcelFormerRegressor}
params: {}
input: raw
cost: 20000
extra: field
