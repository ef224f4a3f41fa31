title: White wine quality
credit: Cortez et al. 2009, UCI Machine Learning Repository
task: regression
target: quality
columns: [fixed_acidity, volatile_acidity, citric_acid, residual_sugar, chlorides,
          free_sulfur_dioxide, total_sulfur_dioxide, density, pH, sulphates, alcohol, quality]
files:
  - {name: winequality-white.csv, csv: {header: null}}
fingerprint: "9b83a491f3b26bf433898062bf8818b2"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/winequality-white.csv
