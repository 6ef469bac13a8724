"""What the hooks tell Claude, and the snapshot that they read it from."""
