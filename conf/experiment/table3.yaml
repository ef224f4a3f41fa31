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
    Bank Marketing has two columns because every score that the paper prints for it is below the
    majority rate of the 45,211 rows that it names (bank, no verdict); we infer that it used the
    balanced subset (bank_balanced).
