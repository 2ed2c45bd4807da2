"""The stand-in for the builder."""
