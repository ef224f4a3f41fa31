# @package _global_
name: tuned
title: Tuned against default, with eight tries each
metric: log_loss
seeds: 3
datasets: [credit_g]
models:
  - tabtranselu_memory
  - {model: tabtranselu_memory, tune: 8}
  - catboost
  - {model: catboost, tune: 8}
  - lightgbm
  - {model: lightgbm, tune: 8}
  - xgboost_native
  - {model: xgboost_native, tune: 8}
  - mlp_scaled
  - {model: mlp_scaled, tune: 8}
