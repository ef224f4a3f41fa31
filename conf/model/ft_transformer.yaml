# FT-Transformer from rtdl_revisiting_models, with its default network and optimiser.
title: FT-Transformer
look: ["#a8327f", "^"]
classifier: {_target_: tabtranselu.baselines.rtdl.RtdlClassifier}
regressor: {_target_: tabtranselu.baselines.rtdl.RtdlRegressor}
params: {network: ft_transformer, learning_rate: 1.0e-4, weight_decay: 1.0e-5}
input: raw
cost: 600
extra: field
