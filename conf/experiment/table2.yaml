# @package _global_
name: table2
title: "Table 2: TabTranSELU against the paper's baselines"
datasets: [adult, bank_balanced, bank]
models: [tabtranselu, logreg, random_forest, xgboost, mlp, tabtransformer, majority]
sections: [claims]
notes:
  - >-
    Bank Marketing has two columns because every score that the paper prints for it is below the
    majority rate of the 45,211 rows that it names (bank, no verdict); we infer that it used the
    balanced subset (bank_balanced).
