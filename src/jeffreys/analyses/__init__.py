"""The standard tests, one module each."""
