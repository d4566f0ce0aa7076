"""Soilscape's processes as pygeoapi and the OGC standard describe them."""
