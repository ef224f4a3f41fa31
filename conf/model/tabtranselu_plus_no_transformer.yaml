# The recipe "plus" without its Transformer: the tokens go straight into the head.
defaults: [tabtranselu_plus, _self_]
title: TabTranSELU plus without Transformer
look: ["#f08c8a", "H"]
params: {encoder: false, decoder: false}
cost: 35
