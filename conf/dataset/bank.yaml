title: Bank Marketing (all rows)
credit: Moro, Rita and Cortez, UCI Machine Learning Repository, CC BY 4.0
task: classification
target: "y"
columns: [age, job, marital, education, default, balance, housing, loan, contact, day, month,
          duration, campaign, pdays, previous, poutcome, "y"]
labels: {"1": "no", "2": "yes"}  # OpenML's spelling
files:
  - {name: bank-full.csv, csv: {sep: ";"}}
fingerprint: "0eba8d106d6dac4c29bcb9823997d499"
sources:
  - kind: folder
  - kind: cache
  - {kind: openml, id: 1461}
  - kind: url
    urls: ["https://archive.ics.uci.edu/ml/machine-learning-databases/00222/bank.zip"]
    members: [bank-full.csv]
