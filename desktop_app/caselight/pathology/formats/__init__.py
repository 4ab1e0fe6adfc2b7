"""Readers that give any slide format as a pyramid of RGB levels."""
