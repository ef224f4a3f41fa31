# ResNet from rtdl_revisiting_models, with its example's settings.
classifier: {_target_: tabtranselu.baselines.rtdl.RtdlClassifier}
regressor: {_target_: tabtranselu.baselines.rtdl.RtdlRegressor}
params: {network: resnet, learning_rate: 3.0e-4, weight_decay: 1.0e-5}
input: raw
cost: 12
extra: field
