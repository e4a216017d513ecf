"""A close look at one snippet or window, for notebooks and the Attention page."""
