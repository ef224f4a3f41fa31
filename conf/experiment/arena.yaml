# @package _global_
# TabArena's tables, splits and rules: see docs/arena.md.
name: arena
title: The arena
metric: error
sections: [ratings]
protocol: bagged
rivals_stop_on: error  # our recipes are rated as they ship, with their own stopping
time_limit: 28800  # TabArena gives a bag an hour on eight cores
seeds: [0]         # seed s is TabArena's split s
split: {kind: stratified, folds: 3}  # only for a table that does not come with its splits
datasets: [tabarena:all]
models:
  - tabtranselu_quartet
  - tabtranselu_memory
  # The models that the paper names and TabArena lacks. Each is fitted once, and the dearer it is,
  # the fewer tables it runs on.
  - {model: tabtranselu, protocol: default}
  - {model: tabtransformer, protocol: default}
  - model: resnet
    protocol: default
    datasets: &under_7000_rows
      - tabarena:airfoil_self_noise
      - tabarena:anneal
      - tabarena:blood-transfusion-service-center
      - tabarena:concrete_compressive_strength
      - tabarena:credit-g
      - tabarena:diabetes
      - tabarena:maternal_health_risk
      - tabarena:MIC
      - tabarena:polish_companies_bankruptcy
      - tabarena:QSAR_fish_toxicity
      - tabarena:seismic-bumps
      - tabarena:splice
      - tabarena:students_dropout_and_academic_success
      - tabarena:website_phishing
      - tabarena:wine_quality
  - {model: svm, protocol: default, datasets: *under_7000_rows}
  - model: ft_transformer
    protocol: default
    datasets: &up_to_20000_cells
      - tabarena:airfoil_self_noise
      - tabarena:blood-transfusion-service-center
      - tabarena:concrete_compressive_strength
      - tabarena:credit-g
      - tabarena:diabetes
      - tabarena:maternal_health_risk
      - tabarena:QSAR_fish_toxicity
      - tabarena:website_phishing
  - {model: saint, protocol: default, datasets: *up_to_20000_cells}
  - {model: transtab, protocol: default, datasets: *up_to_20000_cells}
  - model: excelformer
    protocol: default
    datasets:
      - tabarena:blood-transfusion-service-center
      - tabarena:diabetes
      - tabarena:QSAR_fish_toxicity
