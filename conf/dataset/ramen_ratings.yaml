title: Ramen ratings
credit: The Ramen Rater (Kaggle); licence unknown
task: regression
target: Stars
read:
  types: {Variety: text}
files:
  - {name: suite/ramen_ratings.csv, csv: {na_values: ['', Unrated]}}
fingerprint: "ecf59e1e36ecf81e8afaedbd9158a0b7"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/fenago/datasets/afbbeec296b8fdb9291e4a0d91441b87c33b04a2/ramen-ratings.csv
