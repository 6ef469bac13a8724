"""From a question to a few passages."""
