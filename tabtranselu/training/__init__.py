"""Training: validation folds, the loop and its optimiser."""
