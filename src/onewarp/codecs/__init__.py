"""Image headers and decoders."""
