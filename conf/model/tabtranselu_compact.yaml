# One network with an encoder: "memory" without its memory.
defaults: [tabtranselu_plus, _self_]
title: TabTranSELU compact
look: ["#e599b7", "X"]
classifier: {recipe: compact}
regressor: {recipe: compact}
cost: 40
