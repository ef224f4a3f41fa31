# Half of the ablation: SELU only in place of LayerNorm.
defaults: [tabtranselu, _self_]
params: {activation: relu}
