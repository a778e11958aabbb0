"""Putting seqthink into a coding client's settings, taking it out, and checking that it starts."""
