# With no attention, across columns or rows: the tokens go straight into the head.
defaults: [tabtranselu_memory, _self_]
title: Memory without Transformer
look: ["#c9738c", "8"]
params: {encoder: false, neighbours: 0}
cost: 33
