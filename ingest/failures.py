"""Failures of other libraries, put in one line that holds no secret."""

import re


def explain_hub_failure(error: BaseException, page: str) -> str:
    """The cause and what to do. `page` is the path on the Hub, such as `datasets/owner/name`."""
    from huggingface_hub import errors

    causes = _causes(error)

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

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


def _causes(error: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__
    return causes
