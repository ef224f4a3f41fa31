# The settings of the Keras example of this model; the paper gives none.
title: TabTransformer
look: ["#d05fb0", "d"]
classifier: {_target_: tabtranselu.baselines.tabtransformer.TabTransformerClassifier}
regressor: {_target_: tabtranselu.baselines.tabtransformer.TabTransformerRegressor}
params: {}
input: raw
cost: 4.5
