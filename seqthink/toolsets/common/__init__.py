"""Tools and rules that more than one toolset uses."""
