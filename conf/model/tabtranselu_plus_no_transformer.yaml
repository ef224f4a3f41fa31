# The recipe without its Transformer: the tokens go straight into the head.
defaults: [tabtranselu_plus, _self_]
params: {encoder: false, decoder: false}
cost: 35
