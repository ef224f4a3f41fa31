# @package _global_
name: table2
title: "Table 2: TabTranSELU against the paper's baselines"
datasets: [adult, bank_balanced, bank]
models: [tabtranselu, logreg, random_forest, xgboost, mlp, tabtransformer, majority]
sections: [claims]
notes:
  - >-
    Bank Marketing appears twice. The paper names its 45,211 rows, but every score that it prints
    is below that of always answering "no" on them. We infer that it used the balanced subset, so
    only that has verdicts.
  - >-
    The MLP is unstable, as it is in the paper, because it gets unscaled columns. Large values, such
    as Adult's fnlwgt, make each step of its optimiser swing the predictions, so a seed's score
    depends on where its last step lands.
