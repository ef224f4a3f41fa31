"""Hydra configs, found as ``pkg://tabtranselu.conf``."""
