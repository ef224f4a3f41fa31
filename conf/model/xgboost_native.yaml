# XGBoost with native categories and missing values.
defaults: [xgboost, _self_]
params: {enable_categorical: true}
input: native
