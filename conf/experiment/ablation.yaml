# @package _global_
# Each variant is rated in a pool of its own, on nine development tables that train quickly.
name: ablation
title: The recipe without one ingredient at a time
metric: error
sections: [ratings]
seeds: [0]
datasets:
  - tabarena:airfoil_self_noise
  - tabarena:blood-transfusion-service-center
  - tabarena:concrete_compressive_strength
  - tabarena:credit-g
  - tabarena:diabetes
  - tabarena:maternal_health_risk
  - tabarena:QSAR_fish_toxicity
  - tabarena:seismic-bumps
  - tabarena:website_phishing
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
