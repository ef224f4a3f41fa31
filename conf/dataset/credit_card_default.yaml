# TabArena's copy, with its splits, is openml-task:363627.
title: Credit card default
credit: Yeh & Lien 2009 (UCI); CC BY 4.0
task: classification
target: default.payment.next.month
drop: [ID]
read:
  types: {SEX: category, EDUCATION: category, MARRIAGE: category}
files:
  - {name: suite/credit_card_default.csv}
fingerprint: "4a63063be5992fb607ed07348e0e2cab"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/fenago/datasets/7467dff74fcdd0bbf0a4615bfdfa614b31f43a7d/UCI_Credit_Card.csv
