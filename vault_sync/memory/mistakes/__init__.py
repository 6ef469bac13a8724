"""The notebook of mistakes: finding, counting, matching and reviewing them."""
