"""One module per command; each offers a function named ``command``."""
