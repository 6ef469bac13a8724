"""Looking again for secrets in what was stored before, and taking them out of what is ours."""
