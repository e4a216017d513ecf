"""`heads` and `ablate`: what each head of a run's model does, and what is lost without it."""
