"""Slots: times that a mentor offers to her families, for conferences and make-up lessons."""
