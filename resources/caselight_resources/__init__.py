"""Icons, fonts and templates."""
