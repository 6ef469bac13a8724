"""The service's work on sessions, projects, facts and mistakes."""
