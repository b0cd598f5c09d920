"""Alerts: the call list, and the page behind a mail's or a text's link."""
