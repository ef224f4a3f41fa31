# On one-hot, scaled input: scikit-learn's trees cannot split values that differ by under 1e-7.
defaults: [random_forest, _self_]
input: one_hot
