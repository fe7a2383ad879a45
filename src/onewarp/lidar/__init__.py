"""All that is 3D. Nothing above it in the layout knows it."""
