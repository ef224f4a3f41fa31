"""Rivals that no library supplies as an estimator, and the inputs that rivals are given."""
