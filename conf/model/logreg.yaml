# As the paper ran it. max_iter was chosen by comparing with the paper: see docs/paper.md.
title: Logistic regression
look: ["#555555", "X"]
classifier: {_target_: sklearn.linear_model.LogisticRegression, max_iter: 1000}
regressor: {_target_: sklearn.linear_model.Ridge}
params: {}
input: label_encoded
cost: 0.5
