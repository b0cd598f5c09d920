"""Imports a calendar from another app: each series as a course, events, a holiday or nothing."""
