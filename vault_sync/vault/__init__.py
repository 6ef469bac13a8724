"""Notes on disk: which are visible, how they are read, cut up and edited."""
