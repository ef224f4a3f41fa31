"""Everything derived from records: statistics, tables, plots and the report."""
