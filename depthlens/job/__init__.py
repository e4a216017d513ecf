"""The one job behind every command that runs a model over a run's files. Start at `job.py`."""
