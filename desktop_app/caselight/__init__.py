"""Caselight: review a cancer case in one window."""
