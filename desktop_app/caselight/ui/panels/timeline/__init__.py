"""PSA over time: the values, their path, and what explains the risk."""
