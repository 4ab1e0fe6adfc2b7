"""Rigid and B-spline registration, and the checks on it."""
