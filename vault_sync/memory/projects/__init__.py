"""Projects: which project a folder belongs to, and its page."""
