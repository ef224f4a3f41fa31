# Table 3's ablation: ReLU in the feed-forwards, and LayerNorm after the residual sums.
defaults: [tabtranselu, _self_]
title: TabTranSELU without SELU
look: ["#8c564b", "D"]
params: {activation: relu, norm: layer_norm}
