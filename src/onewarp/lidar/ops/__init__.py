"""Operators for scenes and their cameras."""
