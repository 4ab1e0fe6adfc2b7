"""The Risk panel: every score that fits the case, live."""
