# @package _global_
name: ablation
title: The recipe without one ingredient at a time
metric: log_loss
seeds: 3
sections: [changes]
datasets: [bank_balanced, phoneme, abalone]
models:
  - tabtranselu_memory
  - {model: tabtranselu_memory, name: no memory, params: {neighbours: 0}}
  - {model: tabtranselu_memory, name: no encoder, params: {encoder: false}}
  - {model: tabtranselu_memory, name: one member, params: {members: 1}}
  - {model: tabtranselu_memory, name: one head copy, params: {head_copies: 1}}
  - {model: tabtranselu_memory, name: no hidden head, params: {head_layers: []}}
  - {model: tabtranselu_memory, name: no Muon, params: {muon_rate: 0}}
  - {model: tabtranselu_memory, name: no curves, params: {bins: [1]}}
  - {model: tabtranselu_memory, name: no cosines, params: {periodic_scale: 0}}
  - {model: tabtranselu_memory, name: no exact values, params: {exact_values: false}}
  - {model: tabtranselu_memory, name: no weight averaging, params: {averaging: false}}
  - {model: tabtranselu_memory, name: no calibration, params: {calibrate: false}}
  - {model: tabtranselu_memory, name: no shrinkage, params: {shrinkage: 0}}
  - {model: tabtranselu_memory, name: logits averaged, params: {member_average: logits}}
