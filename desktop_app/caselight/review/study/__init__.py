"""A study as one table, and what a researcher asks of it."""
