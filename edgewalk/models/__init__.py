"""Model files, and finding the model that the user means."""
