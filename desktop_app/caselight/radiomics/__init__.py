"""IBSI and ITK image features."""
