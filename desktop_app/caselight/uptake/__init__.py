"""PET measurements, threshold segmentation and response criteria."""
