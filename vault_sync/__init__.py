"""A local, lasting memory for Claude, kept in a markdown vault."""

__version__ = "0.2.0"
