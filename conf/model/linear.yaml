# Logistic or ridge regression with the input that it needs.
defaults: [logreg, _self_]
title: Linear model
look: ["#222222", "X"]
input: one_hot
cost: 0.1
