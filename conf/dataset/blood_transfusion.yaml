# TabArena's copy, with its splits, is openml-task:363621.
title: Blood transfusion
credit: Yeh, Yang & Ting 2009 (UCI); CC BY 4.0
task: classification
target: Class
files:
  - {name: suite/blood_transfusion.csv}
fingerprint: "58b9954aba9b97d27bfeb0b733c2855c"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/pycaret/datasets/82fba2b525b609490ffe18303d4adf4b0845c3a8/data/common/blood.csv
