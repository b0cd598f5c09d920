"""Starts the next term from this one: who goes on, which runs are copied, and the undo."""
