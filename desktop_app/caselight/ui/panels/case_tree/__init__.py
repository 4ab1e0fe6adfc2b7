"""The Case panel: time points, their structures, and slides."""
