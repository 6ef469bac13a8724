"""The local page of `vault-sync ui`. It reaches the vault through operations alone."""
