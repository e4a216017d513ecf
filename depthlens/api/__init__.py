"""The public functions. Each checks its arguments and calls one workflow."""
