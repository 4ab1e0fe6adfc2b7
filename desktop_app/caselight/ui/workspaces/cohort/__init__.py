"""The Cohort workspace: a study as a table, its linked plots and its analyses."""
