"""The contract between Caselight and its risk models."""
