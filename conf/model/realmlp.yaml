# RealMLP from pytabkit, with its tuned defaults. The search is within its authors' own ranges.
title: RealMLP
look: ["#5b2a91", "h"]
classifier: {_target_: tabtranselu.baselines.realmlp.RealMLPClassifier}
regressor: {_target_: tabtranselu.baselines.realmlp.RealMLPRegressor}
params: {}
input: native
cost: 80
extra: field
search:
  learning_rate: {low: 0.02, high: 0.3, log: true}
  dropout: {choices: [0.0, 0.15, 0.3]}
  weight_decay: {choices: [0.0, 0.02]}
