"""The kinds of memory that vault-sync writes itself: projects, sessions, mistakes, facts and the briefing."""
