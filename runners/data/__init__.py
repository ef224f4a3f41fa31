"""Benchmark datasets: their sources, fingerprints and splits."""
