# Library defaults, with native categories and missing values.
title: CatBoost
look: ["#1f6fb2", "D"]
classifier: {_target_: tabtranselu.baselines.catboost.CatBoostClassifier}
regressor: {_target_: tabtranselu.baselines.catboost.CatBoostRegressor}
params: {thread_count: 1, verbose: 0, allow_writing_files: false}
input: native
cost: 18
dry_run: iterations
extra: field
stopping: tabtranselu.baselines.boosting.fit_catboost
bagged: {iterations: 10000, learning_rate: 0.05}  # as in TabArena
losses:
  absolute_error: {loss_function: MAE}
  quantile: {loss_function: "Quantile:alpha=LEVEL"}
  poisson: {loss_function: Poisson}
search:
  iterations: {low: 100, high: 1000, log: true}
  learning_rate: {low: 0.01, high: 0.3, log: true}
  depth: {low: 3, high: 8}
  l2_leaf_reg: {low: 1.0, high: 30.0, log: true}
  one_hot_max_size: {choices: [2, 64]}
