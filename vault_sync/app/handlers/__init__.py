"""A function for each operation. It hands the subject what that needs of the application, and holds no rules."""
