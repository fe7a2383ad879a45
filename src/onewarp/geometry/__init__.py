"""Matrices, convex windows, outlines and box formats. Pixel `i` covers `i` to `i + 1`."""
