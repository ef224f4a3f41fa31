# @package _global_
# TabArena's rules: see docs/arena.md.
name: arena
title: The arena
metric: error
sections: [ratings]
anchor: random_forest
protocol: bagged
time_limit: 600
split: {kind: stratified, folds: 3}
seeds: 3
fewer_seeds: {2500: 1}
datasets: [
  # Development
  abalone, adult, airfoil_self_noise, amazon_employee_access, anneal, arrhythmia, bank,
  bank_balanced, bike_sharing, california, credit_g, diabetes_pima, hr_job_change, letter, phoneme,
  physiochemical_protein, polish_bankruptcy, segment, seismic_bumps, splice, telco_churn,
  used_cars_india, website_phishing, wine_white,
  # Confirmation
  blood_transfusion, concrete, credit_card_default, king_county_houses, maternal_health_risk, mic,
  online_shoppers, qsar_fish_toxicity, ramen_ratings, students_dropout]
models:
  - tabtranselu_memory
  - tabtranselu_memory_no_transformer
  - tabtranselu_memory_no_encoder
  - tabtranselu_plus
  - tabtranselu_plus_no_transformer
  - catboost
  - lightgbm
  - xgboost_native
  - realmlp
  - {model: tabtranselu_memory_single, protocol: default}
  - {model: tabtranselu, protocol: default}
  - {model: catboost, protocol: default}
  - {model: random_forest, protocol: default}
  - {model: linear, protocol: default}
  # One fit of some of these takes most of the time limit, so a bag of eight would stop untrained.
  # All of them run once, on the tables that have at most 10,000 cells.
  - model: tabm
    protocol: default
    datasets: &small [airfoil_self_noise, diabetes_pima, blood_transfusion, concrete,
                      maternal_health_risk, qsar_fish_toxicity]
  - {model: resnet, protocol: default, datasets: *small}
  - {model: ft_transformer, protocol: default, datasets: *small}
  - {model: tabtransformer, protocol: default, datasets: *small}
  - {model: saint, protocol: default, datasets: *small}
  - {model: excelformer, protocol: default, datasets: *small}
  - {model: transtab, protocol: default, datasets: *small}
