"""Converters from the public data sets, as published, to scan tables."""
