"""The `vault-sync` command."""
