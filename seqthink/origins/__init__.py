"""Where sessions come from: the store's logs, and a work tree's shared files."""
