# The estimators' default, by name, so that this stays the same model if the defaults change.
defaults: [tabtranselu_plus, _self_]
title: TabTranSELU compact
look: ["#c2255c", "P"]
classifier: {recipe: compact}
regressor: {recipe: compact}
cost: 40
