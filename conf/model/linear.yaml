# Logistic or ridge regression with the input that it needs.
defaults: [logreg, _self_]
input: one_hot
cost: 0.1
