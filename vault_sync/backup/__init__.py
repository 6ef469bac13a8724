"""History, backup and sync, on git's plumbing: the repository is never left in the middle of a merge."""
