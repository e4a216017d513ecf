"""Series: several models or checkpoints, scored on the same text."""
