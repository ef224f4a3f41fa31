# TabArena's copy, with its splits, is openml-task:363691.
title: Online shoppers' intention
credit: Sakar et al. 2019 (UCI); CC BY 4.0
task: classification
target: Revenue
read:
  types: {OperatingSystems: category, Browser: category, Region: category, TrafficType: category}
files:
  - {name: suite/online_shoppers.csv}
fingerprint: "80342142f34ea61301c5257b88664c2d"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/fenago/datasets/077558d0f8c14aae8d8210cdfb50148f55e732fb/online_shoppers_intention.csv
