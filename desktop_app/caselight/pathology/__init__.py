"""Whole slides, tiles, encoders and attention MIL."""
