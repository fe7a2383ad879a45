"""How kernels are written: the decorators, and explicit vectors."""
