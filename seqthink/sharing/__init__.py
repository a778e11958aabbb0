"""Sessions as files for other people and other stores."""
