title: California housing
credit: Pace and Barry 1997, as extended by Aurélien Géron
task: regression
target: median_house_value
files:
  - {name: housing.csv, csv: {na_values: ""}}
fingerprint: "7c60c853d7e22be833d965c40ba48759"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/ageron/handson-ml2/1e2115277b50f6c584cd668fa30e3af309a5b136/datasets/housing/housing.csv
