# TabM with piecewise-linear embeddings, as TabArena runs it by default.
title: TabM
look: ["#00876c", "s"]
classifier: {_target_: tabtranselu.baselines.rtdl.RtdlClassifier}
regressor: {_target_: tabtranselu.baselines.rtdl.RtdlRegressor}
params:
  network: tabm
  batch_size: auto
  learning_rate: 2.0e-3
  weight_decay: 3.0e-4
  gradient_clip: 1.0
input: raw
cost: 500
extra: field
