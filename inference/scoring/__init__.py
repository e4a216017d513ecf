"""The scoring task: every layer's guess at each target, and the attention on the first token."""
