"""Connecting Claude's clients."""
