"""The bytes that each token id stands for, and the text that shows it."""

import json
import re

import tokenizers

_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
_SENTENCEPIECE_SPACE = "▁"


def token_bytes(backend: tokenizers.Tokenizer) -> list[bytes]:
    """One entry per id; empty where the vocabulary has a hole."""
    pieces = _pieces(backend)
    added = backend.get_added_tokens_decoder()
    if not _is_byte_level(backend):
        return [_sentencepiece_bytes(piece) for piece in pieces]
    alphabet = _byte_level_alphabet()
    # Added tokens are matched on the raw text, so they are not spelt in the byte alphabet.
    return [
        piece.encode()
        if token_id in added
        else b"".join(alphabet.get(letter) or letter.encode() for letter in piece)
        for token_id, piece in enumerate(pieces)
    ]


def token_texts(backend: tokenizers.Tokenizer, spellings: list[bytes]) -> list[str]:
    """Where ids would look alike, the one that encoding gives keeps the text."""
    pieces = _pieces(backend)
    added = backend.get_added_tokens_decoder()
    texts = [spelling.decode(errors="backslashreplace") for spelling in spellings]

    def precedence(token_id: int) -> int:
        if token_id in added:
            return 2 if added[token_id].special else 0
        is_whole = texts[token_id].encode() == spellings[token_id]
        return 1 if is_whole and not _BYTE_PIECE.fullmatch(pieces[token_id]) else 2

    taken = {""}
    for token_id in sorted(range(len(texts)), key=precedence):
        if texts[token_id] in taken:
            texts[token_id] = "".join(f"<0x{byte:02X}>" for byte in spellings[token_id])
        if texts[token_id] in taken:
            texts[token_id] = f"<id {token_id}>"
        taken.add(texts[token_id])
    return texts


def _pieces(backend: tokenizers.Tokenizer) -> list[str]:
    size = max(backend.get_vocab().values()) + 1
    return [backend.id_to_token(token_id) or "" for token_id in range(size)]


def _is_byte_level(backend: tokenizers.Tokenizer) -> bool:
    settings = json.loads(backend.to_str())
    return '"ByteLevel"' in json.dumps([settings["pre_tokenizer"], settings["decoder"]])


def _sentencepiece_bytes(piece: str) -> bytes:
    if byte := _BYTE_PIECE.fullmatch(piece):
        return bytes.fromhex(byte[1])
    return piece.replace(_SENTENCEPIECE_SPACE, " ").encode()


def _byte_level_alphabet() -> dict[str, bytes]:
    """Visible Latin-1 letters stand for themselves; the other bytes follow from U+0100 on."""
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    visible = [ord(letter) for letter in letters if ord(letter) < 256]
    invisible = sorted(set(range(256)) - set(visible))
    return {
        letter: bytes([byte]) for letter, byte in zip(letters, visible + invisible, strict=True)
    }
