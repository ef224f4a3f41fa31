# Half of the ablation: SELU only in the feed-forwards.
defaults: [tabtranselu, _self_]
params: {norm: layer_norm}
