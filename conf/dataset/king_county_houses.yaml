title: King County house prices
credit: King County, WA; harlfoxem (Kaggle); CC0 (not checked at its source)
task: regression
target: price
drop: [id]
read:
  types: {zipcode: category, date: date}
files:
  - {name: suite/king_county_houses.csv}
fingerprint: "348fd6a5fbf1af2c9fb9abd140566dc2"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/fenago/datasets/113a79996bdcc0d0df7e5bed3ab87c76901ec2f5/kc_house_data.csv
