"""Files in and out: tables, vectors, rasters and their coordinates."""
