title: Telco customer churn
credit: IBM sample data
task: classification
target: Churn
drop: [customerID]
files:
  - {name: Telco-Customer-Churn.csv, csv: {na_values: " "}}
fingerprint: "7d2be9dfbab0f900ee69cff8ce6d7b88"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/IBM/telco-customer-churn-on-icp4d/d5371f5d83a446ad5673cbcca3b814b926491f8a/data/Telco-Customer-Churn.csv
