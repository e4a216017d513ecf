"""Which token a model expects before a text, found without transformers."""

from typing import Any

import tokenizers

from ingest.tokenizer_files import TokenizerFiles


def find_start_token(
    backend: tokenizers.Tokenizer,
    files: TokenizerFiles,
    usual_token: str | None = None,
    usually_added: bool = False,
) -> tuple[int | None, bool]:
    """The token, and whether it is added. The `usual` values hold where the files are silent."""
    encoding = backend.encode("a")
    if encoding.ids and encoding.sequence_ids[0] is None:  # put there by the post-processor
        return encoding.ids[0], True
    # DeepSeek-Coder asks for its token only here, where transformers 5 no longer looks.
    settings = files.settings("tokenizer_config.json")
    text = (
        _bos_text(settings)
        or _bos_text(files.settings("special_tokens_map.json", must_know=False))
        or usual_token
    )
    if text and (token := backend.token_to_id(text)) is not None:
        return token, bool(settings.get("add_bos_token", usually_added))
    # A model's settings may hold its class's default, which is no token of this vocabulary.
    token = files.settings("config.json", must_know=False).get("bos_token_id")
    if isinstance(token, int) and token in backend.get_added_tokens_decoder():
        return token, bool(settings.get("add_bos_token"))
    return None, False


def _bos_text(settings: dict[str, Any]) -> str | None:
    token = settings.get("bos_token")
    return token.get("content") if isinstance(token, dict) else token
