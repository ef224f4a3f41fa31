# The estimators' default, by name, so that this stays the same model if the defaults change.
defaults: [tabtranselu_plus, _self_]
title: TabTranSELU memory
look: ["#a3123a", "X"]
classifier: {recipe: memory}
regressor: {recipe: memory}
cost: 45
