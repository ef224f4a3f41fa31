# The default recipe with attention across rows. A saved one can hold its training rows.
defaults: [tabtranselu_plus, _self_]
title: TabTranSELU memory
look: ["#a3123a", "X"]
classifier: {recipe: memory}
regressor: {recipe: memory}
cost: 45
