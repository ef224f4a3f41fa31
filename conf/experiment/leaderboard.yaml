# @package _global_
name: leaderboard
title: The field on ten datasets
metric: log_loss
sections: [ranking]
datasets: [adult, bank, bank_balanced, telco_churn, credit_g, phoneme, segment, california,
           abalone, wine_white]
models:
  - tabtranselu_plus
  - catboost
  - lightgbm
  - xgboost_native
  - random_forest
  - mlp_scaled
  - linear
  - knn
  # The slow models, on the small datasets and the first seeds.
  - {model: svm, datasets: [telco_churn, credit_g, phoneme, segment, abalone, wine_white]}
  - {model: resnet, datasets: &small [credit_g, segment], max_seeds: 2}
  - {model: ft_transformer, datasets: *small, max_seeds: 2}
  - {model: tabm, datasets: *small, max_seeds: 2}
notes:
  - tabtranselu_plus was developed on these datasets, on seeds from 100 up. The rivals run at their defaults.
