# @package _global_
name: sensitivity
title: One change at a time to the published model
seeds: 5
sections: [changes]
datasets: [adult, bank_balanced]
models:
  - tabtranselu
  - {model: tabtranselu, name: standardised numbers, params: {scaling: standard}}
  - {model: tabtranselu, name: sine and cosine, params: {waves: sine_cosine}}
  - {model: tabtranselu, name: no noise, params: {noise: 0.0}}
  - {model: tabtranselu, name: mean pooling, params: {pooling: mean}}
  - {model: tabtranselu, name: no column names, params: {column_embeddings: false}}
  - {model: tabtranselu, name: no decoder, params: {decoder: false}}
  - {model: tabtranselu, name: slower decay (0.97), params: {decay_rate: 0.97}}
  - model: tabtranselu
    name: TensorFlow's tutorial  # heads of full width, embeddings times √64, dropout
    params: {full_heads: true, embedding_gain: 8.0, layer_dropout: 0.1}
