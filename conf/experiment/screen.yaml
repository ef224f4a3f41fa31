# @package _global_
# A quick look at a change to the recipe, on twelve development tables.
name: screen
title: A screen of changes to the recipe
metric: error
sections: [ratings]
protocol: bagged
rivals_stop_on: error
seeds: [1]  # TabArena's split 0 is only for reported figures
split: {kind: stratified, test_size: 0.33}  # only for a table that does not come with its splits
datasets:
  - tabarena:airfoil_self_noise
  - tabarena:Amazon_employee_access
  - tabarena:anneal
  - tabarena:concrete_compressive_strength
  - tabarena:credit-g
  - tabarena:diabetes
  - tabarena:HR_Analytics_Job_Change_of_Data_Scientists
  - tabarena:online_shoppers_intention
  - tabarena:polish_companies_bankruptcy
  - tabarena:seismic-bumps
  - tabarena:website_phishing
  - tabarena:wine_quality
models: [tabtranselu_quartet]
