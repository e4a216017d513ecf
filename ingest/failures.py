"""Failures of other libraries, put in one line that holds no secret."""

import contextlib
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

lazy from huggingface_hub import errors

LFS_ADVICE = "it is only a Git LFS pointer. Run `git lfs pull` in its repository."
_LFS_MARK = b"version https://git-lfs"
_LARGEST_LFS_POINTER = 1024
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PAUSES_SECONDS = (1, 2, 4, 8, 16)
_LONGEST_PAUSE_SECONDS = 60


def is_lfs_pointer(file: Path) -> bool:
    """Whether a clone holds only a note of where the real file is kept."""
    with contextlib.suppress(OSError):  # whoever reads it will say so
        if 0 < file.stat().st_size <= _LARGEST_LFS_POINTER:
            return file.read_bytes().startswith(_LFS_MARK)
    return False


def patiently[Reply](request: Callable[[], Reply]) -> Reply:
    """Repeat a request while the Hub answers that it is busy."""
    for pause in _PAUSES_SECONDS:
        try:
            return request()
        except Exception as error:
            if (answer := _busy_answer(error)) is None:
                raise
            asked = answer.headers.get("Retry-After", "")
            time.sleep(min(int(asked), _LONGEST_PAUSE_SECONDS) if asked.isdecimal() else pause)
    return request()


def explain_hub_failure(error: BaseException, page: str) -> str:
    """The cause and what to do. `page` is the path on the Hub, such as `datasets/owner/name`."""
    causes = _causes(error)

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if (answer := _busy_answer(error)) is not None:
        trouble = "limits the rate of requests" if answer.status_code == 429 else "is in trouble"
        return (
            f"the Hub {trouble} (HTTP {answer.status_code}, several times in a row). "
            "Repeat the command in a few minutes."
        )
    if caused_by(errors.GatedRepoError):
        return (
            f"it is gated. Accept its terms at https://huggingface.co/{page}, "
            "then run `hf auth login` or set HF_TOKEN."
        )
    if caused_by(errors.RevisionNotFoundError):
        return "the Hub has no such revision. Check its name."
    if caused_by(errors.RepositoryNotFoundError, errors.HFValidationError):
        return (
            "there is no such folder, and the Hub has nothing of that name. "
            "Check the spelling; if it is private, run `hf auth login` or set HF_TOKEN."
        )
    return (
        f"there is no such folder, and asking the Hub failed ({first_line(causes[-1])}). "
        "Check the spelling and the network."
    )


def first_line(error: BaseException) -> str:
    return without_secrets((str(error).strip() or type(error).__name__).splitlines()[0])


def without_secrets(text: str) -> str:
    """Drop what addresses carry before their host and in their query."""
    text = re.sub(r"(?<=://)[^/\s]\S*@", "", text)
    return re.sub(r"(://[^\s?'\"]*)\?[^\s'\"]*", r"\1", text)


def _busy_answer(error: BaseException) -> Any:
    """The HTTP response behind the error, if asking again may help."""
    answers = (getattr(cause, "response", None) for cause in _causes(error))
    return next((a for a in answers if getattr(a, "status_code", 0) in _PASSING_STATUSES), None)


def _causes(error: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__
    return causes
