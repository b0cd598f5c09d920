"""The office's week as a grid: what is in it, what clashes, and where each item is drawn."""
