"""A model's tokenizer, as an exact map between text and ids."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import tokenizers

from ingest import IngestError, vocabulary
from ingest.failures import explain_hub_failure, first_line

Ids = Sequence[int] | np.ndarray


class Tokenizer:
    """Adds no special token, and reads text that looks like one as plain text."""

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True
        if isinstance(backend.model, tokenizers.models.BPE):
            backend.model.dropout = None
        self._backend = backend

    @classmethod
    def load(cls, model: str, revision: str | None = None) -> Self:
        """The tokenizer of a Hub model or a folder. No code from there is run."""
        published = _published_file(model, revision)
        try:
            if published:
                return cls.from_json(published.read_text(encoding="utf-8"))
            return cls(_convert(model, revision))
        except Exception as error:  # `tokenizers` raises the base class
            raise IngestError(
                f"Cannot load the tokenizer of {model} ({first_line(error)}). "
                "It needs a sound tokenizer.json, or vocab.json, merges.txt and config.json."
            ) from error

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(tokenizers.Tokenizer.from_str(text))

    def to_json(self) -> str:
        return self._backend.to_str()

    def __reduce__(self) -> tuple[object, tuple[str]]:
        # The backend's own pickle forgets `encode_special_tokens`.
        return self.from_json, (self.to_json(),)

    @property
    def size(self) -> int:
        """The number of ids. A model's output may be padded beyond it."""
        return len(self.token_bytes)

    @cached_property
    def token_bytes(self) -> list[bytes]:
        return vocabulary.token_bytes(self._backend)

    @cached_property
    def token_texts(self) -> list[str]:
        r"""A distinct text per id, with `\xNN` for bytes that are not a whole character."""
        return vocabulary.token_texts(self._backend, self.token_bytes)

    def encode(self, texts: Sequence[str]) -> list[np.ndarray]:
        encodings = self._backend.encode_batch_fast(list(texts), add_special_tokens=False)
        return [np.array(encoding.ids, dtype=np.int32) for encoding in encodings]

    def decode(self, ids: Ids) -> str:
        """The text that starts with these ids: a dummy prefix is dropped, nothing is tidied."""
        return self._join(ids).removeprefix(self._dummy_prefix).decode(errors="backslashreplace")

    def spells(self, content: str, ids: Ids) -> bool:
        """Whether the ids join back to the content, which normalising or unknown tokens prevent."""
        text = content.encode()
        return self._join(ids) in (text, self._dummy_prefix + text)

    def offsets(self, content: str, ids: Ids) -> np.ndarray:
        """Token i covers bytes `offsets[i]` to `offsets[i + 1]` of the content's UTF-8."""
        if not self.spells(content, ids):
            raise IngestError("The tokens do not join back to the text: use its own tokenizer.")
        ends = np.cumsum([0, *map(len, self._spellings(ids))], dtype=np.int64)
        prefix_length = ends[-1] - len(content.encode())
        return np.maximum(ends - prefix_length, 0)

    @cached_property
    def _dummy_prefix(self) -> bytes:
        """The space that SentencePiece puts before a text, or nothing."""
        return b" " if self._join(self.encode(["a"])[0]) == b" a" else b""

    def _join(self, ids: Ids) -> bytes:
        return b"".join(self._spellings(ids))

    def _spellings(self, ids: Ids) -> list[bytes]:
        table = self.token_bytes
        return [table[token_id] for token_id in np.asarray(ids).tolist()]


def _published_file(model: str, revision: str | None) -> Path | None:
    """The model's tokenizer.json, if it has one.

    That file is how the model was trained. transformers rebuilds it from a class, and can lose a
    step (SmolLM2's splitting of digits); it also imports torch.
    """
    if Path(model).is_dir():
        file = Path(model, "tokenizer.json")
        return file if file.exists() else None

    from huggingface_hub import _CACHED_NO_EXIST, errors, hf_hub_download, try_to_load_from_cache

    try:
        return Path(hf_hub_download(model, "tokenizer.json", revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # of the Hub's client or the HTTP library under it
        if isinstance(error, errors.LocalEntryNotFoundError):
            cached = try_to_load_from_cache(model, "tokenizer.json", revision=revision)
            if cached is _CACHED_NO_EXIST:  # offline, and known to have none
                return None
        cause = explain_hub_failure(error, model)
        raise IngestError(f"Cannot load the tokenizer of {model}: {cause}") from error


def _convert(model: str, revision: str | None) -> tokenizers.Tokenizer:
    """Older models ship other files, such as vocab.json and merges.txt."""
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(model, revision=revision, trust_remote_code=False)
    backend: tokenizers.Tokenizer = loaded.backend_tokenizer
    # Without its files, transformers builds a tokenizer of special tokens alone.
    if backend.get_vocab_size() <= len(backend.get_added_tokens_decoder()):
        raise FileNotFoundError("no vocabulary")
    return backend
