"""Bringing sessions into the store, from one file or from the store of another tool."""
