"""Lay out the analysis as tables, plots and a page."""
