# As the paper ran it: library defaults, on integer codes.
title: XGBoost
look: ["#17a5b8", "v"]
classifier: {_target_: xgboost.XGBClassifier}
regressor: {_target_: xgboost.XGBRegressor}
params: {n_jobs: 1}
input: label_encoded
cost: 0.15
dry_run: n_estimators
stopping: tabtranselu.baselines.boosting.fit_xgboost
bagged: {n_estimators: 10000, learning_rate: 0.1}  # as in TabArena
losses:
  absolute_error: {objective: "reg:absoluteerror"}
  quantile: {objective: "reg:quantileerror", quantile_alpha: LEVEL}
  poisson: {objective: "count:poisson"}
search:
  n_estimators: {low: 50, high: 800, log: true}
  learning_rate: {low: 0.01, high: 0.3, log: true}
  max_depth: {low: 2, high: 10}
  min_child_weight: {low: 0.5, high: 20.0, log: true}
  subsample: {low: 0.5, high: 1.0}
  colsample_bytree: {low: 0.4, high: 1.0}
