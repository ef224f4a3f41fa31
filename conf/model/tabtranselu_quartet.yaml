# The estimators' default, by name, so that this stays the same model if the defaults change.
defaults: [tabtranselu_plus, _self_]
title: TabTranSELU quartet
look: ["#c2255c", "P"]
classifier: {recipe: quartet}
regressor: {recipe: quartet}
cost: 60
