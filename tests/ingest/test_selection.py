import hashlib
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import tokenizers
from written import jsonl, write

from ingest import IngestError
from ingest.languages import find_language
from ingest.selection import CodeFile, Pool, Skipped, cleaned_ids, slice_start
from ingest.sources import RawFile, Source, open_source
from ingest.tokens import Tokenizer

FILES = [RawFile(f"{n:02}.py", f"x = {n:02}{'0' * n}\n") for n in range(40)]  # 7 + n bytes


class Listed(Source):
    def __init__(self, files):
        self.files = files

    def read(self, language, seed):
        return iter(self.files)


@pytest.fixture
def tokenizer():
    """One token per byte."""
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    model = tokenizers.models.BPE({letter: n for n, letter in enumerate(letters)}, [])
    backend = tokenizers.Tokenizer(model)
    backend.normalizer = tokenizers.normalizers.NFC()
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    return Tokenizer(backend)


def pool_of(files, seed=0, **options):
    return Pool(Listed(files), find_language("python"), seed, **options)


def paths(files):
    return [file.path for file in files]


def test_every_file_is_drawn_or_has_a_reason(tokenizer):
    files = [
        RawFile("b.py", "x = 1234  # one\n", "repo/b"),
        RawFile("a.py", "x = 1234\r\n", "repo/a"),
        RawFile("edge.py", "x = 123\n"),
        RawFile("comment.py", "# nothing\n\n"),
        RawFile("accent.py", "x = 'e\u0301'\n"),
        Skipped("image.py", "binary"),
    ]
    counts = []
    with pool_of(files, progress=counts.append) as pool:
        (file,) = pool.draw(tokenizer, 10, min_context=8)
        assert (file.path, file.repository, file.content) == ("a.py", "repo/a", "x = 1234\n")
        assert file.file_id == hashlib.sha256(b"x = 1234\n").hexdigest()[:16]
        assert tokenizer.decode(file.token_ids) == file.content
        assert (len(pool), counts) == (3, [1, 2, 3, 4, 5, 6])
        assert pool.skipped() == [
            Skipped("accent.py", "tokens do not join back to the text"),
            Skipped("b.py", "duplicate of a.py"),
            Skipped("comment.py", "empty: no code"),
            Skipped("edge.py", "too short: at most 8 tokens"),
            Skipped("image.py", "binary"),
        ]


def test_order_never_matters_and_a_larger_draw_keeps_a_smaller(tokenizer):
    files = FILES + [RawFile(f"copy/{file.path}", file.text) for file in FILES[::3]]
    for seed in range(10):
        shuffled = random.Random(seed).sample(files, len(files))
        with pool_of(files, seed) as pool, pool_of(shuffled, seed) as other:
            drawn = paths(pool.draw(tokenizer, 5, 16))
            assert paths(other.draw(tokenizer, 5, 16)) == drawn
            assert other.skipped() == pool.skipped()
            assert sorted(drawn + paths(pool.skipped())) == sorted(paths(files))
            assert paths(pool.draw(tokenizer, 12, 16))[:5] == drawn


def test_draws_are_uniform_over_seeds(tokenizer):
    counts = Counter()
    for seed in range(300):
        with pool_of(FILES[:10], seed) as pool:
            counts.update(paths(pool.draw(tokenizer, 3, 1)))
    assert len(counts) == 10
    assert all(abs(count - 90) < 32 for count in counts.values())  # four standard deviations


def test_excluded_files_make_room_for_the_next(tokenizer):
    copies = [RawFile(f"copy/{file.path}", file.text) for file in FILES]
    with pool_of(FILES + copies) as pool:
        first, second, *rest = pool.draw(tokenizer, 5, 1)
        earlier = [("0" * 16, f"copy/{second.path}")]
        assert paths(pool.draw(tokenizer, 3, 1, {first.file_id: "fitted"}, earlier)) == paths(rest)
        edited = Skipped(second.path, "an earlier version is in the run")
        assert {Skipped(first.path, "fitted"), edited} < set(pool.skipped())


@pytest.mark.parametrize("repository", [None, "repo"])
def test_extending_equals_one_larger_draw_where_paths_repeat(tokenizer, repository):
    files = [RawFile(f"{n % 3}.py", file.text, repository) for n, file in enumerate(FILES)]
    with pool_of(files) as pool:
        whole = [(file.file_id, file.path) for file in pool.draw(tokenizer, 20, 1)]
        skipped = pool.skipped()
        more = [(file.file_id, file.path) for file in pool.draw(tokenizer, 12, 1, {}, whole[:8])]
        assert (more, pool.skipped()) == (whole[8:], skipped)


def test_an_edited_file_is_not_drawn_again_though_a_copy_kept_its_text(tokenizer):
    with pool_of([RawFile("a.py", "x = 1"), RawFile("b.py", "x = 1")]) as pool:
        earlier = [(file.file_id, file.path) for file in pool.draw(tokenizer, 5, 1)]
    with pool_of([RawFile("a.py", "x = 2"), RawFile("b.py", "x = 1")]) as pool:
        assert paths(pool.draw(tokenizer, 5, 1, earlier=earlier)) == []
        assert pool.skipped() == [Skipped("a.py", "an earlier version is in the run")]


def test_the_summary_accounts_for_every_file(tokenizer):
    others = [
        RawFile("copy1.py", FILES[0].text),
        RawFile("copy2.py", FILES[1].text),
        Skipped("(1,200 rows)", "another language: Go", 1200),
        Skipped("(1 row)", "another language: Java"),
        Skipped("venv/", "virtual environment", 0),
    ]
    with pool_of(FILES[:10] + others) as pool:
        (first,) = pool.draw(tokenizer, 1, 10)
        list(pool.draw(tokenizer, 99, 10, earlier=[(first.file_id, first.path)]))
        assert pool.summary() == (
            "Saw 1,213 files and drew 5, beside 1 drawn before; "
            'left out 1,201 as "another language", 4 as "too short: at most 10 tokens", '
            '2 as "duplicate"; passed over whole folders or tables, 1 as "virtual environment".'
        )


def test_kept_comments_lose_nothing_but_their_kind_of_line_end(tokenizer):
    with pool_of([RawFile("a.py", '"""Doc."""\r\nx = 1  # one \r\n')], keep_comments=True) as pool:
        (file,) = pool.draw(tokenizer, 1, 1)
        assert file.content == '"""Doc."""\nx = 1  # one \n'
        assert file.file_id == hashlib.sha256(file.content.encode()).hexdigest()[:16]


def test_a_file_has_the_tags_of_all_its_copies(tokenizer):
    copies = [RawFile("a.py", "x = 1", None, ("test",)), RawFile("b.py", "x = 1", None, ("easy",))]
    with pool_of(copies) as pool:
        assert [file.tags for file in pool.draw(tokenizer, 1, 1)] == [("easy", "test")]


@pytest.mark.parametrize("keep_comments", [False, True])
def test_a_fine_tuning_set_without_labels_excludes_in_any_language(
    tmp_path, tokenizer, keep_comments
):
    rows = [{"text": FILES[0].text}, {"text": FILES[1].text + "# seen\n"}, {"text": "other"}]
    source = open_source(str(write(tmp_path, {"set.jsonl": jsonl(rows)}) / "set.jsonl"))
    assert len(cleaned_ids(source, find_language("go"))) == 3
    exclude = dict.fromkeys(cleaned_ids(source, find_language("python")), "seen")
    with pool_of(FILES, keep_comments=keep_comments) as pool:
        assert len(list(pool.draw(tokenizer, len(FILES), 0, exclude))) == len(FILES) - 2
        assert {file.path for file in pool.skipped()} == {FILES[0].path, FILES[1].path}


def test_spare_files_come_from_the_other_end(tokenizer):
    with pool_of(FILES) as pool:
        *others, last = pool.draw(tokenizer, 40, 0)
        assert paths(pool.spare(tokenizer, {last.file_id})) == paths(reversed(others))


def test_a_draw_tokenises_little_more_than_it_yields(tokenizer, monkeypatch):
    seen, encode = [], tokenizer.encode
    monkeypatch.setattr(tokenizer, "encode", lambda texts: seen.extend(texts) or encode(texts))
    with pool_of([RawFile(f"{n}.py", f"x = {n}{'0' * 50_000}") for n in range(40)]) as pool:
        assert len(list(pool.draw(tokenizer, 2, 8))) == 2
    assert len(seen) < 8


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_says_what_to_do(monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", lambda: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(IngestError, match="set TMPDIR"):
        pool_of(FILES)


@pytest.mark.parametrize(("length", "starts"), [(9, {0}), (12, {0}), (15, {0, 1, 2, 3})])
def test_a_slice_can_start_wherever_it_fits(length, starts):
    file = CodeFile("0" * 16, "a.py", None, "", np.zeros(length, np.int32))
    assert {slice_start(file, seed, min_context=8, predictions=4) for seed in range(50)} == starts


def test_ranks_and_slices_are_the_same_in_every_version(tokenizer):
    """Stored runs resume on these."""

    def digest(purpose, file):
        return int(hashlib.sha256(f"7:{purpose}:{file.file_id}".encode()).hexdigest(), 16)

    with pool_of(FILES, seed=7) as pool:
        drawn = list(pool.draw(tokenizer, 40, 0))
    assert paths(drawn) == paths(sorted(drawn, key=lambda file: digest("rank", file)))
    for file in drawn:
        assert slice_start(file, 7, 2, 3) == digest("slice", file) % (len(file.content) - 4)
