"""The version. rosidl may replace the root `__init__.py`, so it cannot stand there."""

VERSION = "0.3.0"
