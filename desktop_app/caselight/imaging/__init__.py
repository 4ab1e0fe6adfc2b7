"""Volumes, their geometry, and the readers that produce them."""
