"""Changing a client's settings files without disturbing the rest of them."""
