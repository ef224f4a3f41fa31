path: churn.csv  # relative to the --config-dir folder
target: Churn
read:
  types: {branch: category}
split: {kind: group, column: branch}
