"""The Measurements panel: a lesion, the whole body, and the response."""
