"""Choosing, keeping, fitting and checking lenses."""
