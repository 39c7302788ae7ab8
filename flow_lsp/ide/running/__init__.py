"""Starting a flow from the editor, and showing a run beside its source."""
