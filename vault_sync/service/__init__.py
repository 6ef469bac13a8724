"""The daemon, one for each vault: its protocol, its server and client, and starting and stopping it."""
