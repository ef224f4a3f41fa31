"""The benchmark harness: config -> dataset -> split -> estimator -> record -> report."""
