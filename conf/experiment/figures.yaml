# @package _global_
name: figures
title: "Figures 2 and 3: what the embeddings learn"
datasets: [adult]
models: [tabtranselu, tabtranselu_untrained]
sections: [claims, embeddings]
