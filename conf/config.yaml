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
  folds: ${oc.select:dataset.split.folds,null}  # cross-validation, a fold a seed; by time, a backtest
fewer_seeds: null  # such as {2500: 1}: a table of 2,500 rows or more runs only the first seed
protocol: default  # default: one fit. bagged: one a fold, each stopped early. tuned: the best bag
tune: 0            # settings that Optuna tries for each trial; 0 is no tuning, or tuned's 100
time_limit: null   # processor seconds a trial; tuned's is 120
metric: accuracy   # what tables show and rank by; regression shows rmse unless this is mae or r2.
                   # error: roc_auc for two classes, log_loss for more, rmse for regression
stop_on: null      # a metric, or error, that stops and tunes the models in place of their loss
rivals_stop_on: null  # without stop_on, the same for the models that are not marked `ours`
margin: 0.02       # a model within this share of the best one's error is as good
blend: false       # true, or a list of models: add their blend, chosen on out-of-fold predictions
against: null      # the model that others are compared with; the first by default
workers: null      # all cores
device: cpu        # for the networks: cpu, cuda or cuda:N
mlflow: true

# An experiment's grid. Without them, the one dataset and model above.
datasets: null
models: null
sections: []       # further parts of the report: claims, units, embeddings, ranking, ratings, changes, agreement
notes: []          # paragraphs for the report. {text: ..., models: [...], datasets: [...]} needs such a cell
reference: null    # for ratings: a folder whose trials.csv holds more models to rate
fill_reference: false  # run only the trials that the reference lacks, and take the rest from it

hydra:
  output_subdir: null
  hydra_logging:  # a launcher leaves logging on, and fontTools would log hundreds of lines a plot
    loggers:
      fontTools: {level: WARNING}
  job:
    chdir: false
  run:
    dir: ${oc.env:TABTRANSELU_RESULTS,results}/hydra
  sweep:
    dir: ${oc.env:TABTRANSELU_RESULTS,results}/hydra/${now:%Y-%m-%d_%H-%M-%S-%f}
