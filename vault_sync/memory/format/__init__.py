"""The form of our own notes: marked sections, citations of source files, and escaping of quoted text."""
