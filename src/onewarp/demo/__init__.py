"""Generated datasets, for the demo, the docs and the tests."""
