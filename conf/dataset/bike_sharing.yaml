title: Bike sharing
credit: Fanaee-T & Gama 2013 (UCI); CC BY 4.0 (not checked at its source)
task: regression
target: cnt
drop: [instant]
read:
  types: {season: category, weekday: category, weathersit: category, dteday: date}
files:
  - {name: suite/bike_sharing.csv}
fingerprint: "58fffb3765cb613748e15c6e253e89d6"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/pycaret/datasets/82fba2b525b609490ffe18303d4adf4b0845c3a8/data/common/bike.csv
