"""Ways into other frameworks. Each module imports its own, so this one imports none."""
