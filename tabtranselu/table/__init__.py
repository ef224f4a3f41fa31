"""The gate: what a column is and what a value means, for a file, a dataframe and a request."""
