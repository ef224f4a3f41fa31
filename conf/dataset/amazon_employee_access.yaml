# TabArena's copy, with its splits, is openml-task:363613.
title: Amazon employee access
credit: Amazon; Hamner et al. 2013 (Kaggle); Public Domain (per TabArena)
task: classification
target: ACTION
read:
  types: {RESOURCE: category, MGR_ID: category, ROLE_ROLLUP_1: category, ROLE_ROLLUP_2: category,
    ROLE_DEPTNAME: category, ROLE_TITLE: category, ROLE_FAMILY_DESC: category, ROLE_FAMILY: category,
    ROLE_CODE: category}
files:
  - {name: suite/amazon_employee_access.csv}
fingerprint: "62de27b90e12c57b5496b4cf27c97a51"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/pyduan/amazonaccess/0dcae582c5186f1f97ec319df175cb11a09e52f6/data/train.csv
