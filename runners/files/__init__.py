"""Bytes to grids of cells, and back. ``table`` decides what the cells mean."""
