"""Study files and autosaves: the archive, its versioned schema, and prediction drift."""
