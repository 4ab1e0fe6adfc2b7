"""The only place that touches napari."""
