"""A model's tokenizer, as an exact map between text and ids."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import tokenizers
lazy from transformers import AutoTokenizer, TokenizersBackend

from ingest import IngestError, vocabulary
from ingest.failures import first_line
from ingest.start_token import find_start_token
from ingest.tokenizer_files import TokenizerFiles

type Ids = Sequence[int] | np.ndarray

_SENTENCEPIECE_FILE = "tokenizer.model"


class Tokenizer:
    """Adds no special token, and reads text that looks like one as plain text."""

    adds_start_token = False
    """Whether the model's own tokenizer puts a token before a text. Known after `load`."""

    start_token: int | None = None
    """That token, or else the one that is declared to begin a text. Known after `load`."""

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True
        if isinstance(backend.model, tokenizers.models.BPE):
            backend.model.dropout = None
        self._backend = backend

    @classmethod
    def load(cls, name: str, revision: str | None = None) -> Self:
        """The tokenizer of a Hub model or a folder. No code from there is run."""
        files = TokenizerFiles(name, revision)
        try:
            # That file is how the model was trained. transformers rebuilds it from a class, and
            # can lose a step (SmolLM2's splitting of digits); it also imports torch.
            if published := files.find("tokenizer.json"):
                tokenizer = cls.from_json(published.read_text(encoding="utf-8"))
                start = find_start_token(tokenizer._backend, files)
            else:
                is_sentencepiece = files.find(_SENTENCEPIECE_FILE, must_know=False) is not None
                converted = _convert(files, is_sentencepiece)
                tokenizer = cls(converted.backend_tokenizer)
                start = find_start_token(
                    tokenizer._backend, files, converted.bos_token, usually_added=is_sentencepiece
                )
        except IngestError:
            raise
        except Exception as error:  # `tokenizers` raises the base class
            raise IngestError(
                f"Cannot load the tokenizer of {name} ({first_line(error)}). It needs a sound "
                "tokenizer.json, a tokenizer.model, or vocab.json, merges.txt and config.json."
            ) from error
        tokenizer.start_token, tokenizer.adds_start_token = start
        return tokenizer

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(tokenizers.Tokenizer.from_str(text))

    def to_json(self) -> str:
        return self._backend.to_str()

    def __reduce__(self) -> tuple[object, tuple[str], dict[str, Any]]:
        # The backend's own pickle forgets `encode_special_tokens`.
        kept = ("adds_start_token", "start_token")
        return self.from_json, (self.to_json(),), {name: getattr(self, name) for name in kept}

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
        text, (joined, ends) = content.encode(), self._spell(ids)
        if joined not in (text, self._dummy_prefix + text):
            raise IngestError("The tokens do not join back to the text: use its own tokenizer.")
        return np.maximum(ends - (len(joined) - len(text)), 0)

    @cached_property
    def _dummy_prefix(self) -> bytes:
        """The space that SentencePiece puts before a text, or nothing."""
        return b" " if self._join(self.encode(["a"])[0]) == b" a" else b""

    def _join(self, ids: Ids) -> bytes:
        return self._spell(ids)[0]

    def _spell(self, ids: Ids) -> tuple[bytes, np.ndarray]:
        """The tokens' bytes, joined, and their n + 1 offsets in those."""
        spellings = self._spellings.take(np.asarray(ids, np.int64))
        _, offsets, data = spellings.buffers()
        ends = np.frombuffer(offsets, np.int64, len(spellings) + 1)
        return data[: ends[-1]].to_pybytes(), ends

    @cached_property
    def _spellings(self) -> pa.Array:
        return pa.array(self.token_bytes, pa.large_binary())


def _convert(files: TokenizerFiles, is_sentencepiece: bool) -> Any:
    """Older models ship other files: tokenizer.model, or vocab.json and merges.txt."""
    options: dict[str, Any] = {"revision": files.revision, "trust_remote_code": False}
    try:
        loaded = AutoTokenizer.from_pretrained(files.name, **options)
    except (ImportError, ValueError) as error:
        if is_sentencepiece and "tiktoken" in str(error):  # what transformers tries next
            raise ValueError(f"{_SENTENCEPIECE_FILE} is no whole SentencePiece model") from error
        raise
    # The architecture's class, such as GPT-2's, would split SentencePiece's pieces its own way.
    if is_sentencepiece and _SENTENCEPIECE_FILE not in loaded.vocab_files_names.values():
        loaded = TokenizersBackend.from_pretrained(files.name, **options)
    backend = loaded.backend_tokenizer
    # Without its files, transformers builds a tokenizer of special tokens alone.
    if backend.get_vocab_size() <= len(backend.get_added_tokens_decoder()):
        raise FileNotFoundError("no vocabulary")
    return loaded
