# Accuracy (mean, standard deviation) over 10 repeats: Mao 2024, Tables 2 and 3.
adult:
  tabtranselu: [0.867, 0.004]
  tabtranselu_no_selu: [0.862, 0.004]
  logreg: [0.807, 0.005]
  random_forest: [0.857, 0.005]
  xgboost: [0.869, 0.004]
  mlp: [0.730, 0.119]
  tabtransformer: [0.845, 0.002]
bank_balanced:  # the paper's BM column; docs/paper.md says why
  tabtranselu: [0.831, 0.006]
  tabtranselu_no_selu: [0.827, 0.006]
  logreg: [0.790, 0.007]
  random_forest: [0.847, 0.005]
  xgboost: [0.853, 0.007]
  mlp: [0.753, 0.041]
  tabtransformer: [0.815, 0.007]
