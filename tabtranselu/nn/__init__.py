"""The network: tokens, layers, and the kernels that they run on."""
