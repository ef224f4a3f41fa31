# A joblib process for each cell, on this machine's cores.
defaults: [joblib]
n_jobs: -1
batch_size: 1
