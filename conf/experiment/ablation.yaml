# @package _global_
# Each variant is rated in a pool of its own, on nine development tables that train quickly.
name: ablation
title: The default recipe with one change at a time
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
  - tabtranselu_quartet
  - {model: tabtranselu_quartet, name: no companions, params: {companions: []}}
  - {model: tabtranselu_quartet, name: no generated features, params: {generated_features: 0}}
  - {model: tabtranselu_quartet, name: no cool-down, params: {cooldown: 0}}
  - {model: tabtranselu_quartet, name: one member, params: {members: 1}}
  - {model: tabtranselu_quartet, name: with attention across columns, params: {encoder: true}}
  - {model: tabtranselu_quartet, name: with attention across rows, params: {neighbours: 32}}
  - tabtranselu_compact
