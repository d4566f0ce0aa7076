"""One module per OGC process. Each registers itself through the public hooks."""
