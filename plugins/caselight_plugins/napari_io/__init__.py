"""Caselight's readers, offered to plain napari."""
