"""What samples show before any map is made."""
