# @package _global_
# TabArena's tables, splits and rules: see docs/arena.md.
name: arena
title: The arena
metric: error
sections: [ratings]
anchor: random_forest
protocol: bagged
rivals_stop_on: error  # our recipes are rated as they ship, with their own stopping
time_limit: 28800  # TabArena gives a bag an hour on eight cores
seeds: [0]         # seed s is TabArena's split s
split: {kind: stratified, folds: 3}  # only for a table that does not come with its splits
datasets: [tabarena:all]
models:
  - tabtranselu_compact
  - tabtranselu_memory
  # The models that the paper names and TabArena lacks. Each is fitted once.
  - {model: tabtranselu, protocol: default}
  # These are slow, so they run on the development tables that have at most 10,000 cells.
  - model: resnet
    protocol: default
    datasets: &small
      - tabarena:airfoil_self_noise
      - tabarena:blood-transfusion-service-center
      - tabarena:concrete_compressive_strength
      - tabarena:diabetes
      - tabarena:maternal_health_risk
      - tabarena:QSAR_fish_toxicity
  - {model: ft_transformer, protocol: default, datasets: *small}
  - {model: tabtransformer, protocol: default, datasets: *small}
  - {model: saint, protocol: default, datasets: *small}
  - {model: excelformer, protocol: default, datasets: *small}
  - {model: transtab, protocol: default, datasets: *small}
