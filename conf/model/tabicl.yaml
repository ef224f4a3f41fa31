# TabICL 2 at its package's defaults. `weights` names a file or a folder; null is the model hub.
title: TabICL
look: ["#e377c2", "*"]
classifier: {_target_: tabtranselu.baselines.tabicl.TabICLClassifier}
regressor: {_target_: tabtranselu.baselines.tabicl.TabICLRegressor}
params: {weights: null}
input: raw
cost: 500 # from a count of operations; not timed
extra: pretrained
