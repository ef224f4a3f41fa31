# Half of the ablation: SELU only in the feed-forwards.
defaults: [tabtranselu, _self_]
title: SELU in feed-forwards only
look: ["#c49c94", "<"]
params: {norm: layer_norm}
