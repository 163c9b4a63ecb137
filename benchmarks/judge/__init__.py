"""Scenarios drawn by seed, on which the localizer and the mapping commands are judged."""
