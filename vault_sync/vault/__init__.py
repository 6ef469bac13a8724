"""Reading notes: which are visible, and their properties, sections, links and chunks."""
