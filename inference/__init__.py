"""From token ids to predictions: transformers read through a lens, and n-gram baselines."""


class InferenceError(Exception):
    """A model, lens or device cannot be used. The message says why, in one line."""


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
