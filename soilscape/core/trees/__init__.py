"""Decision trees: grown by their libraries, stored as flat arrays, and walked by one compiled predictor."""
