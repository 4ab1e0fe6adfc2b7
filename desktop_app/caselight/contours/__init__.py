"""Structures, their edits, and their exchange formats."""
