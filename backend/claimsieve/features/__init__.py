"""Numbers that describe a claim. Nothing here reads a label."""
