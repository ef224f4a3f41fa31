# The control for claims about embeddings: the same initial weights, never trained.
defaults: [tabtranselu, _self_]
title: Untrained TabTranSELU
look: ["#aaaaaa", "x"]
params: {epochs: 0}
cost: 0.2
