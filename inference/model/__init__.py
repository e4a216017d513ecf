"""A stock transformers model, fitted with fast kernels and probes. One path serves all."""
