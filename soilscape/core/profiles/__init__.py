"""Soil profiles: from horizons of any thickness to standard depths."""
