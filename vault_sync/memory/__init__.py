"""The notes that we write ourselves: where they go, and their forms."""
