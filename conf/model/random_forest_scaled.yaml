# On one-hot, scaled input: scikit-learn's trees cannot split values that differ by under 1e-7.
defaults: [random_forest, _self_]
title: One-hot random forest
look: ["#55631a", "P"]
input: one_hot
