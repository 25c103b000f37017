"""The version, where packaging, the command line and the report all read it."""

__version__ = "0.2.0"
