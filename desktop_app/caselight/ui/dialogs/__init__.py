"""Dialogs, for when the user must decide or asks for detail."""
