"""Bundled plugins, found through entry points as a stranger's would be."""
