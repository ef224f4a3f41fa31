# With no attention, across columns or rows: the tokens go straight into the head.
# Two more copies of the head take up the time that this saves.
defaults: [tabtranselu_memory, _self_]
title: TabTranSELU memory without Transformer
look: ["#c9738c", "8"]
params: {encoder: false, neighbours: 0, head_copies: 6}
cost: 45
