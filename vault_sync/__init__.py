"""A local, lasting memory for Claude, kept in a markdown vault."""

__version__ = "0.1.0"
