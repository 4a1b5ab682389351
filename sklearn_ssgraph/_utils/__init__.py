"""Helpers for every layer. Importing this package imports none of them."""
