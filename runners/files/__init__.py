"""Bytes to grids of cells, and back. What the cells mean is the gate's business."""
