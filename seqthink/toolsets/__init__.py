"""The tools. Each only translates: arguments into steps, and views into a result."""
