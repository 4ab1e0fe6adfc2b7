"""Regression, survival, competing risks, discrimination and calibration."""
