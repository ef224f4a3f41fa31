defaults: [bank, _self_]
title: Bank Marketing (balanced)
credit: >-
  Moro, Rita and Cortez, UCI Machine Learning Repository, CC BY 4.0; the rows of Kaggle's
  janiobachmann/bank-marketing-dataset
rows: bank-balanced.rows  # counted from 0, without the header
