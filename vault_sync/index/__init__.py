"""What is derived from the notes: the catalog, the keyword index and the vectors."""
