"""The case report: one PDF for the tumour board."""
