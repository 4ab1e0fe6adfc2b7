"""The case, its file and its undo history."""
