title: Wisconsin breast cancer
credit: Wolberg, Street and Mangasarian, UCI Machine Learning Repository; shipped with scikit-learn
task: classification
target: target
fingerprint: "e54365fc034568fc48335534534a7f38"
sources:
  - {kind: sklearn, loader: load_breast_cancer}
