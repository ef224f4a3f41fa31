# ExcelFormer from pytorch-frame, with its authors' default settings and their Hidden-Mix.
classifier: {_target_: tabtranselu.baselines.excelformer.ExcelFormerClassifier}
regressor: {_target_: tabtranselu.baselines.excelformer.ExcelFormerRegressor}
params: {}
input: raw
cost: 20000
extra: field
