# @package _global_
# Our rivals beside TabArena's published errors for the same models: see docs/rivals.md.
name: rivals
title: Our rivals against their published errors
metric: error
sections: [agreement]
protocol: bagged
stop_on: error
time_limit: 28800  # TabArena gives a bag an hour on eight cores
seeds: [0]         # the only split on which these errors are published
datasets: [tabarena:development]
# The tables are those that cost least. The parameters are TabArena's, where ours differ.
models:
  - model: catboost
    name: catboost
    params: {random_state: 0}  # for every member of the bag
    datasets: &cheap
      - tabarena:airfoil_self_noise
      - tabarena:blood-transfusion-service-center
      - tabarena:concrete_compressive_strength
      - tabarena:credit-g
      - tabarena:credit_card_clients_default
      - tabarena:diabetes
      - tabarena:houses
      - tabarena:HR_Analytics_Job_Change_of_Data_Scientists
      - tabarena:maternal_health_risk
      - tabarena:online_shoppers_intention
      - tabarena:polish_companies_bankruptcy
      - tabarena:QSAR_fish_toxicity
      - tabarena:seismic-bumps
      - tabarena:website_phishing
      - tabarena:wine_quality
  - lightgbm
  - model: xgboost_native
    name: xgboost_native
    params: {missing: 0.0}  # TabArena passes a sparse matrix, in which a zero is a missing value
    datasets: *cheap
  - model: random_forest
    name: random_forest
    protocol: default  # TabArena fits one forest on all rows, in place of a bag
    params: {n_estimators: 300, max_leaf_nodes: 15000}
    datasets: *cheap
  - model: realmlp
    name: realmlp
    params: {random_state: 0}
    datasets: &cheapest
      - tabarena:blood-transfusion-service-center
      - tabarena:diabetes
      - tabarena:QSAR_fish_toxicity
  - {model: tabm, name: tabm, params: {random_state: 0}, datasets: *cheapest}
notes:
  - models: [random_forest]
    text: >-
      A forest can give the true class a probability of 0. TabArena raises that to 1e-7 and our log
      loss to 1e-15, so each such row adds more to our error on a table of several classes.
  - models: [random_forest]
    datasets: [tabarena:polish_companies_bankruptcy]
    text: >-
      TabArena's forest reads a missing number as 0, and ours as the column's median. On
      polish_companies_bankruptcy, whether a number is missing predicts the target, and the median
      hides that.
  - models: [realmlp, tabm]
    text: >-
      TabArena trained RealMLP and TabM on a GPU, with other random numbers. They can agree only as
      well as two seeds do, and those can differ by a few percent on a small table.
  - models: [realmlp]
    datasets: [tabarena:blood-transfusion-service-center]
    text: >-
      On blood-transfusion-service-center, RealMLP's gap is larger than that between two seeds.
      docs/rivals.md says what is known of it.
