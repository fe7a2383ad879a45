"""The Numba renderer. It works a row at a time, through buffers that stay in the first cache.

Index, gather and arithmetic loops are kept apart, and use unsigned indices, so that each
vectorises. Kernels do not check bounds: every index is clamped where it is made.
"""
