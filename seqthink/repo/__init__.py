"""The project that a journal serves: its repository, and the files that notes cite."""
