title: Abalone
credit: Nash et al. 1994, UCI Machine Learning Repository
task: regression
target: rings
columns: [sex, length, diameter, height, whole_weight, shucked_weight, viscera_weight,
          shell_weight, rings]
files:
  - {name: abalone.csv, csv: {header: null}}
fingerprint: "f688c4e3855b1e3a1035edfb5e9bbbfc"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/abalone.csv
