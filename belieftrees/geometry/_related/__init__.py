"""Rows that are not separate cases: `copies` of each other, or neighbours in a `series`."""
