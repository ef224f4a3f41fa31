# Half of the ablation: SELU only in place of LayerNorm.
defaults: [tabtranselu, _self_]
title: SELU as the norm only
look: ["#bd9e39", ">"]
params: {activation: relu}
