"""A module for each screen, with the functions that show it and those that carry out its actions."""
