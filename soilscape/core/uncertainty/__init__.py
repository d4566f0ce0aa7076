"""What a stored model can say about its own uncertainty."""
