"""From Claude Code's transcripts to session notes."""
