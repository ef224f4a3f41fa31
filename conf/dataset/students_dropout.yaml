# TabArena's copy, with its splits, is openml-task:363704.
title: Students' dropout
credit: Realinho, Martins et al. 2021 (UCI); CC BY 4.0
task: classification
target: Target
read:
  types: {Marital status: category, Application mode: category, Course: category, "Daytime/evening attendance\t": category,
    Previous qualification: category, Nacionality: category, Mother's qualification: category, Father's qualification: category,
    Mother's occupation: category, Father's occupation: category, Displaced: category, Educational special needs: category,
    Debtor: category, Tuition fees up to date: category, Gender: category, Scholarship holder: category,
    International: category}
files:
  - {name: suite/students_dropout.csv, csv: {sep: ;}}
fingerprint: "aa4dd9fb7aa6f08f4e342d626a4eda14"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/fenago/datasets/5a902e2fa26d3da79051173ffce36fe1be5efe1e/data.csv
