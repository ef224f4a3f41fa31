# @package _global_
name: demo
title: A small comparison on scikit-learn's built-in data
seeds: 3
datasets: [breast_cancer, wine_cultivars]
models: [tabtranselu_quartet, tabtranselu, linear, random_forest, xgboost, majority]
