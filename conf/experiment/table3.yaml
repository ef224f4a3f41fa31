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
  - datasets: [bank_balanced, bank]
    text: >-
      Bank Marketing has two forms: all 45,211 rows, and a balanced subset. The paper describes the
      first, but every score that it prints is below that of always answering "no" on those rows.
      We infer that it used the balanced subset, so only that is compared with the paper.
