"""The lesson sheet: a weekly run on each row."""
