# XGBoost with native categories and missing values.
defaults: [xgboost, _self_]
title: Native XGBoost
look: ["#0e7686", "v"]
params: {enable_categorical: true}
input: native
bagged: {max_cat_to_onehot: 101}  # TabArena gives it one-hot columns for up to 100 categories
