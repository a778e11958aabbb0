"""Erasing text from a store. `eraser.py` is the way in, and the only module that writes."""
