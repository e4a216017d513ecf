import json
import pickle
import random
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import tokenizers
from tokenizers import AddedToken, models, normalizers, pre_tokenizers, processors, trainers

from ingest import IngestError
from ingest.tokens import Tokenizer

TEXTS = ["y is ?", "a , b", "x ∈ S", 's = "🙂"\n', "a <|endoftext|> <s>", "if x:\n    y\t=  1", ""]


def byte_level():
    """Like GPT-NeoX's, with settings that would add, cut and pad tokens."""
    backend = tokenizers.Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=290, initial_alphabet=alphabet, special_tokens=["<|endoftext|>"]
    )
    backend.train_from_iterator(["if x is y:\n     return a , b"] * 3, trainer)
    backend.add_tokens([AddedToken("    ", special=False), AddedToken(r"\x80", special=False)])
    backend.post_processor = processors.TemplateProcessing(
        single="<|endoftext|> $A", special_tokens=[("<|endoftext|>", 0)]
    )
    backend.enable_truncation(4)
    backend.enable_padding(length=50)
    return backend


def sentencepiece(style):
    """Like Llama's, in the older and the newer layout."""
    pieces = ["<unk>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁abisxy", "▁a", "▁▁"]
    vocabulary = {piece: token_id for token_id, piece in enumerate(pieces)}
    model = models.BPE(vocabulary, [("▁", "a"), ("▁", "▁")], unk_token="<unk>", byte_fallback=True)
    backend = tokenizers.Tokenizer(model)
    if style == "prepend":
        steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        backend.normalizer = normalizers.Sequence(steps)
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=style, split=False)
    backend.add_special_tokens(["<unk>", "<s>"])
    return backend


@pytest.fixture(params=["byte-level", "prepend", "first", "never"])
def tokenizer(request):
    backend = byte_level() if request.param == "byte-level" else sentencepiece(request.param)
    return Tokenizer(backend)


def test_decoding_tidies_nothing(tokenizer):
    encoded = tokenizer.encode(TEXTS)
    assert [tokenizer.decode(ids) for ids in encoded] == TEXTS
    assert {ids.dtype for ids in encoded} == {np.dtype(np.int32)}


def test_special_tokens_are_neither_added_nor_read_even_by_a_copy(tokenizer):
    text = "<|endoftext|><s><unk>"
    (ids,) = tokenizer.encode([text])
    assert not {tokenizer.token_texts[i] for i in ids} & {"<|endoftext|>", "<s>", "<unk>"}
    for copy in (Tokenizer.from_json(tokenizer.to_json()), pickle.loads(pickle.dumps(tokenizer))):
        assert copy.encode([text])[0].tolist() == ids.tolist()


def test_spans_cover_any_text_without_gap_or_overlap(tokenizer):
    generator = random.Random(0)
    parts = [*"abxy ,\n\t∈🙂éĠ\u00ad", "    ", "<s>", r"\x80", "<0x41>"]
    for _ in range(200):
        text = "".join(generator.choices(parts, k=generator.randrange(1, 20)))
        (ids,) = tokenizer.encode([text])
        offsets = tokenizer.offsets(text, ids)
        first, *rest = [text.encode()[start:end] for start, end in pairwise(offsets)]
        assert (offsets[0], offsets[-1]) == (0, len(text.encode()))
        assert rest == [tokenizer.token_bytes[token_id] for token_id in ids[1:]]
        assert tokenizer.token_bytes[ids[0]] in (first, b" " + first)


def test_distinct_ids_show_distinct_text(tokenizer):
    assert len(set(tokenizer.token_texts)) == tokenizer.size
    (ids,) = tokenizer.encode(["x∈\n"])
    assert [tokenizer.token_texts[i] for i in ids[-5:]] == ["x", r"\xe2", r"\x88", r"\x88", "\n"]


def test_the_token_that_encoding_gives_keeps_its_text():
    tokenizer = Tokenizer(byte_level())
    (ids,) = tokenizer.encode([r"a    \x80"])
    assert [tokenizer.token_texts[token_id] for token_id in ids] == ["a", "    ", r"\x80"]
    assert tokenizer.token_texts[tokenizer.token_bytes.index(b"\x80")] == "<0x80>"


def test_a_dummy_prefix_covers_no_byte():
    tokenizer = Tokenizer(sentencepiece("prepend"))
    (ids,) = tokenizer.encode(["x a"])
    assert [tokenizer.token_texts[token_id] for token_id in ids] == [" ", "x", " a"]
    assert tokenizer.offsets("x a", ids).tolist() == [0, 0, 1, 3]


def test_text_that_a_tokenizer_changes_has_no_offsets():
    tokenizer = Tokenizer(sentencepiece("first"))
    (ids,) = tokenizer.encode(["a▁b"])
    assert not tokenizer.spells("a▁b", ids)
    with pytest.raises(IngestError, match="do not join back"):
        tokenizer.offsets("a▁b", ids)


def test_gpt2_agrees_with_transformers():
    from transformers import AutoTokenizer

    reference = AutoTokenizer.from_pretrained("openai-community/gpt2")
    tokenizer = Tokenizer.load("openai-community/gpt2")
    expected = reference(TEXTS, add_special_tokens=False, split_special_tokens=True).input_ids
    assert [ids.tolist() for ids in tokenizer.encode(TEXTS)] == expected
    decoded = reference.backend_tokenizer.decode_batch([[i] for i in range(50257)], False)
    assert [spelling.decode(errors="replace") for spelling in tokenizer.token_bytes] == decoded


def test_a_folder_with_vocab_and_merges_loads(tmp_path):
    backend = byte_level()
    backend.model.save(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    loaded, original = Tokenizer.load(str(tmp_path)), Tokenizer(backend)
    text = "if x is y: <|endoftext|> ∈"
    assert loaded.encode([text])[0].tolist() == original.encode([text])[0].tolist()


def test_the_published_file_loads_without_torch(tmp_path):
    byte_level().save(str(tmp_path / "tokenizer.json"))
    script = """if True:
        import sys
        from ingest.tokens import Tokenizer
        assert Tokenizer.from_json(Tokenizer.load(sys.argv[1]).to_json()).token_texts
        assert not {"torch", "transformers"} & set(sys.modules)"""
    command = [sys.executable, "-c", script, tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"tokenizer.json": "{"},
        {"config.json": '{"model_type": "gpt2"}'},
        {
            "tokenizer_config.json": json.dumps({"auto_map": {"AutoTokenizer": ["own.Own", None]}}),
            "own.py": "raise SystemExit",
        },
    ],
    ids=["empty", "damaged", "no-vocabulary", "remote-code"],
)
def test_an_unusable_folder_is_refused_in_one_line(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(IngestError, match=r"\ACannot load the tokenizer of [^\n]*\Z"):
        Tokenizer.load(str(tmp_path))
