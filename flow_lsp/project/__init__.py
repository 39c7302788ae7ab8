"""What surrounds a document: its files, its configuration and the actions of its project."""
