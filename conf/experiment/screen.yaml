# @package _global_
# A quick look at a change to the recipe, on development tables and an exploring seed.
name: screen
title: A screen of changes to the recipe
metric: error
protocol: bagged
sections: [ratings]
split: {kind: stratified, test_size: 0.33}
seeds: [100]
datasets: [abalone, airfoil_self_noise, amazon_employee_access, anneal, bank_balanced, credit_g,
           diabetes_pima, hr_job_change, phoneme, seismic_bumps, telco_churn, website_phishing]
models: [tabtranselu_compact]
