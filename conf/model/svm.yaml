# An RBF support vector machine at library defaults.
title: SVM
look: ["#66a6d9", ">"]
classifier: {_target_: tabtranselu.baselines.svm.CalibratedSVC}
regressor: {_target_: sklearn.svm.SVR}
params: {}
input: one_hot
cost: 20
scale_target: true
