"""Lenses: the affine maps that turn a block's output into a guess at the last block's."""
