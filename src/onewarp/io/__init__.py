"""Where bytes come from, and text."""
