"""“Open in napari”: the current view goes out, and labels come back."""
