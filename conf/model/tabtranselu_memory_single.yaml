# One network of the recipe's eight, to set against a rival's single fit.
defaults: [tabtranselu_memory, _self_]
title: TabTranSELU memory as one network
look: ["#d4587a", "v"]
params: {members: 1}
cost: 6
