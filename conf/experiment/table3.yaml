# @package _global_
name: table3
title: "Table 3: with and without SELU"
datasets: [adult, bank_balanced, bank]
models:
  - tabtranselu
  - tabtranselu_no_selu
  - {model: tabtranselu_selu_ff, datasets: &paper [adult, bank_balanced]}
  - {model: tabtranselu_selu_norm, datasets: *paper}
sections: [claims, units]
notes:
  - >-
    Bank Marketing appears twice. The paper names its 45,211 rows, but every score that it prints
    is below that of always answering "no" on them. We infer that it used the balanced subset, so
    only that has verdicts.
