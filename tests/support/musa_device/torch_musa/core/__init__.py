"""Laid out as in the real package, where most submodules live here."""
