"""The Numba renderer. It works a row at a time, through buffers that stay in the first cache.

A **word** is one 8-bit RGB pixel in 32 bits: bytes R, G, B and one that means nothing.

Index, gather and arithmetic loops are kept apart, and use unsigned indices, so that each
vectorises. Kernels do not check bounds: every index is clamped where it is made.
"""
