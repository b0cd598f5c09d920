"""Slots: the pages and the API of families, mentors and the office."""
