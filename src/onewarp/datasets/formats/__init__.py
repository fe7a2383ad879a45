"""The readers. Each has a `FORMAT`, and `registry.py` lists them."""
