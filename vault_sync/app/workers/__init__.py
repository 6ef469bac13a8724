"""The background threads. Each owns its state, and reports what it survives as a fault in `status`."""
