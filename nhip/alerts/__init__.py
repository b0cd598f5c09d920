"""Alerts: the texts of a closure or an urgent notice, who has seen it, and whom the office must call."""
