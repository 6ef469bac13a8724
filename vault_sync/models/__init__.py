"""Embedding models: naming, fetching, converting and running them."""
