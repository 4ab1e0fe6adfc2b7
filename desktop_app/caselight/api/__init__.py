"""The functions that ``import caselight`` offers: plain arguments in front of the library."""
