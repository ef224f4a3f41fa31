# The models that `tabtranselu compare` runs unless told; the others are compared with the first.
# It leaves out those whose library is not installed and, with --tune, those with no `search`.
models: [tabtranselu_quartet, tabtranselu, catboost, lightgbm, xgboost_native, mlp_scaled,
         random_forest_scaled, linear, majority]
