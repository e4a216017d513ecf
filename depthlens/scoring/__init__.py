"""`infer`: scoring, as the work of a job, and the tags that slice its results."""
