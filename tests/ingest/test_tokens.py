import io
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
from written import write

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
    assert (tokenizer.adds_start_token, tokenizer.start_token) == (False, reference.bos_token_id)


def start_in_transformers(folder):
    from transformers import AutoTokenizer

    reference = AutoTokenizer.from_pretrained(folder)
    first = reference("a").input_ids[0]
    adds = first != reference("a", add_special_tokens=False).input_ids[0]
    return adds, first if adds else reference.bos_token_id


def start_of(folder):
    tokenizer = pickle.loads(pickle.dumps(Tokenizer.load(str(folder))))
    return tokenizer.adds_start_token, tokenizer.start_token


def saved(folder, template, files):
    backend = sentencepiece("first")
    special_tokens = [("<unk>", 0), ("<s>", 1)]
    backend.post_processor = processors.Sequence(
        [processors.TemplateProcessing(single=template, special_tokens=special_tokens)]
    )
    texts = {name: json.dumps(settings) for name, settings in files.items()}
    return write(folder, {"tokenizer.json": backend.to_str(), **texts})


@pytest.mark.parametrize("template", ["$A", "<s> $A", "<unk> $A <s>", "$A <s>"])
@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer_config.json": {}},
        {"tokenizer_config.json": {"bos_token": "<s>", "add_bos_token": False}},
        {"tokenizer_config.json": {"bos_token": {"__type": "AddedToken", "content": "<s>"}}},
        {"tokenizer_config.json": {}, "special_tokens_map.json": {"bos_token": "<s>"}},
    ],
    ids=["silent", "off", "object", "map"],
)
def test_start_tokens_agree_with_transformers(tmp_path, template, files):
    assert start_of(saved(tmp_path, template, files)) == start_in_transformers(tmp_path)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tokenizer_config.json": {"bos_token": "<s>", "add_bos_token": True}}, (True, 1)),
        ({"config.json": {"bos_token_id": 1}}, (False, 1)),
        ({"config.json": {"bos_token_id": 2}}, (False, None)),
        ({"config.json": {"bos_token_id": 50256}}, (False, None)),
    ],
)
def test_a_start_token_that_only_the_settings_name(tmp_path, files, expected):
    assert start_of(saved(tmp_path, "$A", files)) == expected


@pytest.fixture(scope="module")
def sentencepiece_model():
    from sentencepiece import SentencePieceTrainer

    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(["if x is y:", "    return a , b"] * 9),
        model_writer=model,
        model_type="bpe",
        vocab_size=290,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    return model.getvalue()


@pytest.mark.parametrize(
    "files",
    [{}, {"config.json": '{"model_type": "llama"}'}, {"config.json": '{"model_type": "gpt2"}'}],
)
def test_tokenizer_model_alone_agrees_with_sentencepiece(tmp_path, sentencepiece_model, files):
    from sentencepiece import SentencePieceProcessor

    reference = SentencePieceProcessor(model_proto=sentencepiece_model)
    write(tmp_path, {"tokenizer.model": sentencepiece_model, **files})
    tokenizer = Tokenizer.load(str(tmp_path))
    encoded = tokenizer.encode(TEXTS)
    assert [ids.tolist() for ids in encoded] == reference.encode(TEXTS)
    assert all(map(tokenizer.spells, TEXTS, encoded, strict=True))
    assert (tokenizer.adds_start_token, tokenizer.start_token) == (True, reference.bos_id())


@pytest.mark.parametrize("adds", [False, True])
def test_sentencepiece_s_start_token_follows_its_settings(tmp_path, sentencepiece_model, adds):
    settings = json.dumps({"tokenizer_class": "LlamaTokenizer", "add_bos_token": adds})
    write(tmp_path, {"tokenizer.model": sentencepiece_model, "tokenizer_config.json": settings})
    assert start_of(tmp_path) == start_in_transformers(tmp_path) == (adds, 1)


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer.model"])
def test_a_clone_without_git_lfs_is_named(tmp_path, name):
    write(tmp_path, {name: "version https://git-lfs.github.com/spec/v1\n"})
    with pytest.raises(IngestError, match="git lfs pull"):
        Tokenizer.load(str(tmp_path))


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
        {"tokenizer.model": "cut"},
        {
            "tokenizer_config.json": json.dumps({"auto_map": {"AutoTokenizer": ["own.Own", None]}}),
            "own.py": "raise SystemExit",
        },
    ],
    ids=["empty", "damaged", "no-vocabulary", "damaged-model", "remote-code"],
)
def test_an_unusable_folder_is_refused_in_one_line(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(IngestError, match=r"\ACannot load the tokenizer of [^\n]*\Z") as caught:
        Tokenizer.load(str(tmp_path))
    assert "tiktoken" not in str(caught.value)
