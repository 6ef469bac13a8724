"""The application: it connects the subjects, carries out the operations and runs the background workers."""
