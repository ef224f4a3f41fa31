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
  # The slow models: as much of the grid as takes about an hour on one core.
  - model: svm
    datasets: &medium [bank_balanced, telco_churn, credit_g, phoneme, segment, california, abalone,
                       wine_white]
    max_seeds: 3
  - {model: resnet, datasets: *medium, max_seeds: 3}
  - model: ft_transformer
    datasets: &small [telco_churn, credit_g, phoneme, segment, abalone, wine_white]
    max_seeds: 1
  - {model: tabm, datasets: *small, max_seeds: 1}
notes:
  - >-
    TabTranSELU plus was developed on these datasets, though on other splits. It is a bag of
    networks, while each rival is a single fit at its defaults.
