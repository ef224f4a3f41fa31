# Library defaults, with native categories and missing values.
title: LightGBM
look: ["#2a9d4b", "^"]
classifier: {_target_: lightgbm.LGBMClassifier}
regressor: {_target_: lightgbm.LGBMRegressor}
params: {n_jobs: 1, verbose: -1}
input: native
cost: 0.15
dry_run: n_estimators
extra: field
stopping: tabtranselu.baselines.boosting.fit_lightgbm
bagged: {n_estimators: 10000, learning_rate: 0.05}  # as in TabArena
losses:
  absolute_error: {objective: l1}
  quantile: {objective: quantile, alpha: LEVEL}
  poisson: {objective: poisson}
search:
  n_estimators: {low: 50, high: 800, log: true}
  learning_rate: {low: 0.01, high: 0.3, log: true}
  num_leaves: {low: 4, high: 128, log: true}
  min_child_samples: {low: 2, high: 100, log: true}
  colsample_bytree: {low: 0.4, high: 1.0}
  reg_lambda: {low: 0.001, high: 10.0, log: true}
