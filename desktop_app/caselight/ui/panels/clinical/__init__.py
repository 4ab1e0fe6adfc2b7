"""The form that holds the clinical record."""
