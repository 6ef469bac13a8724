"""Changing notes: edits, properties, merges, the change log and undo. Only this package writes into a vault."""
