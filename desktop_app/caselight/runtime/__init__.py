"""Errors, progress, jobs, fingerprints and safe file writes."""
