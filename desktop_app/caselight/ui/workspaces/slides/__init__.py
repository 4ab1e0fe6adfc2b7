"""The Slides workspace: the viewer, the attention review, and the panels beside them."""
