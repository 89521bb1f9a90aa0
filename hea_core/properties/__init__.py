"""Everything that can be stated about an alloy, whether calculated or predicted."""
