title: Wine cultivars
credit: Forina et al., UCI Machine Learning Repository; shipped with scikit-learn
task: classification
target: target
fingerprint: "e3760753d6be0f5bebe6cb9306815181"
sources:
  - {kind: sklearn, loader: load_wine}
