"""What the auditing commands show a person. All of it leaves through `screen.Screen`."""
