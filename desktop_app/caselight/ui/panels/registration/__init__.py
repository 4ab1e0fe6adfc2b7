"""The Registration panel: set it up, run it, check it, and approve or reject it."""
