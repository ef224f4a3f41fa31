# Logistic or ridge regression with the input that it needs.
defaults: [logreg, _self_]
title: Linear model
look: ["#222222", "X"]
input: one_hot
cost: 0.1
losses:
  absolute_error: {_target_: tabtranselu.baselines.linear.QuantileRidge}
  quantile: {_target_: tabtranselu.baselines.linear.QuantileRidge, quantile: LEVEL}
  poisson: {_target_: sklearn.linear_model.PoissonRegressor, alpha: 0.0001, max_iter: 1000}
