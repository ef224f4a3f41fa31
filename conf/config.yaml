defaults:
  - _self_
  - dataset: adult
  - model: tabtranselu
  - experiment: null

name: run          # the outputs go to <output folder>/<name>/
title: ""
seeds: 10          # a count (0 to 9) or a list
split:             # a dataset's YAML may set other defaults
  kind: ${oc.select:dataset.split.kind,random}  # random, stratified, group or time
  test_size: ${oc.select:dataset.split.test_size,0.2}
  column: ${oc.select:dataset.split.column,null}  # the groups or the times
tune: 0            # settings that Optuna tries for each trial; 0 is no tuning
metric: accuracy   # what tables show and rank by; regression shows rmse unless this is mae or r2
against: null      # the model that others are compared with; the first by default
workers: null      # all cores
time_limit: null   # seconds a trial
device: cpu        # for the networks: cpu, cuda, cuda:N, or auto for a GPU if there is one
mlflow: true

# An experiment's grid. Without them, the one dataset and model above.
datasets: null
models: null
sections: []       # further parts of the report: claims, units, embeddings, ranking
notes: []

hydra:
  output_subdir: null
  job:
    chdir: false
  run:
    dir: ${oc.env:TABTRANSELU_RESULTS,results}/hydra
  sweep:
    dir: ${oc.env:TABTRANSELU_RESULTS,results}/hydra/${now:%Y-%m-%d_%H-%M-%S-%f}
