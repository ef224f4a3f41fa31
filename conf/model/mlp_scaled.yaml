# The MLP with the input that it needs, and early stopping.
defaults: [mlp, _self_]
title: Scaled MLP
look: ["#8a55bd", "p"]
classifier: {_target_: tabtranselu.baselines.mlp.StoppedMLPClassifier}
regressor: {_target_: tabtranselu.baselines.mlp.StoppedMLPRegressor}
input: one_hot
scale_target: true
