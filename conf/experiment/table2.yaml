# @package _global_
name: table2
title: "Table 2: TabTranSELU against the paper's baselines"
datasets: [adult, bank_balanced, bank]
models: [tabtranselu, logreg, random_forest, xgboost, mlp, tabtransformer, majority]
sections: [claims]
notes:
  - datasets: [bank_balanced, bank]
    text: >-
      Bank Marketing has two forms: all 45,211 rows, and a balanced subset. The paper describes the
      first, but every score that it prints is below that of always answering "no" on those rows.
      We infer that it used the balanced subset, so only that is compared with the paper.
  - models: [mlp]
    datasets: [adult, bank_balanced, bank]
    text: >-
      The MLP is unstable, as it is in the paper, because it gets unscaled columns. Large values,
      such as Adult's fnlwgt, make each step of its optimiser swing the predictions, so a seed's
      score depends on where its last step lands.
  - models: [majority]
    text: >-
      The constant guess, the model "majority", always predicts the commonest class. It is not in
      the paper, and shows what accuracy needs no learning.
