"""PET/CT in three planes, or time points side by side."""
