"""Trials: their keys, their training, and the store of their records."""
