"""The one process per vault that owns the index and the model, and the client that reaches it."""
