"""Failures of the Hugging Face Hub's clients, put in one line that says what to do."""

import re


def explain_failure(error: BaseException, page: str) -> str:
    """`page` is the resource's path on the Hub, such as `datasets/owner/name`."""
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
    if caused_by(errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        return (
            "there is no such folder, and the Hub cannot be reached. "
            "Check the spelling, the network and HF_HUB_OFFLINE."
        )
    return first_line(error)


def first_line(error: BaseException) -> str:
    """Without the passwords and signatures that addresses can carry."""
    line = (str(error).strip() or type(error).__name__).splitlines()[0]
    return without_secrets(line)


def without_secrets(text: str) -> str:
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?'\"]*)\?[^\s'\"]*", r"\1", text)


def _causes(error: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__
    return causes
