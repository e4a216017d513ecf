"""Pages, charts and exports. Every number comes from a view."""


class ReportError(Exception):
    """A report cannot be made. The message says why, in one line."""
