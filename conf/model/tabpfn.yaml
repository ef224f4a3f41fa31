# TabPFN 2 at its package's defaults. `weights` names a file or a folder; null is the model hub.
title: TabPFN
look: ["#c9a400", "*"]
classifier: {_target_: tabtranselu.baselines.tabpfn.TabPFNClassifier}
regressor: {_target_: tabtranselu.baselines.tabpfn.TabPFNRegressor}
params: {weights: null}
input: raw
cost: 2000 # from a count of operations; not timed
extra: pretrained
