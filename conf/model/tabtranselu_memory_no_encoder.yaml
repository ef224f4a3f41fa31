# With attention across rows, but none across columns, which is the paper's kind.
# One more copy of the head takes up the time that this saves.
defaults: [tabtranselu_memory, _self_]
title: TabTranSELU memory without encoder
look: ["#6e2c46", "d"]
params: {encoder: false, head_copies: 5}
cost: 45
