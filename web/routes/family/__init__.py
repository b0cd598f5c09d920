"""What a family does for itself, and the office for it: absences, own details and the welcome."""
