"""The roundup: one mail an address each evening, with its posts, what it has to answer, and its classes."""
