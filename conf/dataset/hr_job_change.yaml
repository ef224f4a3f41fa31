# TabArena's copy, with its splits, is openml-task:363679.
title: Job change of data scientists
credit: arashnic 2021 (Kaggle); CC0
task: classification
target: target
drop: [enrollee_id]
files:
  - {name: suite/hr_job_change.csv, csv: {na_values: ''}}
fingerprint: "472da1a2b7f4c15b741255146682db86"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/Baczas/HR-analytics/6b1b6c6bc82294d9397d07fec64cf4acfc12a95c/aug_train.csv
