title: Used cars in India
credit: CarDekho; N. Birla (Kaggle); licence unknown
task: regression
target: selling_price
drop_repeats: true
read:
  types: {name: text, torque: text, mileage: number, engine: number, max_power: number}
files:
  - {name: suite/used_cars_india.csv, csv: {na_values: ''}}
fingerprint: "72401fe398f359072d4b073659535e44"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/fenago/datasets/e6e167a2f5b7b5ccf661c28459c2cd4495d0f7d1/Car%20details%20v3.csv
