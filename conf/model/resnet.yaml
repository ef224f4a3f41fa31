# ResNet from rtdl_revisiting_models, with its example's settings.
title: ResNet
look: ["#3d4a9e", "8"]
classifier: {_target_: tabtranselu.baselines.rtdl.RtdlClassifier}
regressor: {_target_: tabtranselu.baselines.rtdl.RtdlRegressor}
params: {network: resnet, learning_rate: 3.0e-4, weight_decay: 1.0e-5}
input: raw
cost: 12
extra: field
