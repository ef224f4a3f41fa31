"""The whole network in C, for the CPU. The torch modules define what it must compute."""
