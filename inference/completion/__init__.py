"""Greedy completion of lines, statements and blocks. Start at `completer.py`."""
