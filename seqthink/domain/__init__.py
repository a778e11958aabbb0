"""Events, steps and the rules that relate them. Pure: no I/O, clock or randomness."""
