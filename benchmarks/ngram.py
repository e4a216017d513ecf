"""Time the n-gram models on real code, beside NLTK, and beside KenLM if it is on PATH.

python -m benchmarks.ngram CORPUS      a folder of source files, in any of the six languages
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
lazy from nltk.lm import Laplace, Vocabulary
lazy from nltk.util import everygrams

from inference.ngram import SMOOTHINGS, Counts, Targets, build, tune
from ingest.languages import LANGUAGES
from ingest.selection import Pool
from ingest.sources import open_source
from ingest.tokens import Tokenizer

ORDER = 5
CONTEXT = 1024
TRAINING_TOKENS = 5_000_000
TARGETS = 100_000
HELDOUT_TARGETS = 50_000
TARGETS_PER_FILE = 1000
NLTK_TRAINING_TOKENS = 200_000
NLTK_FILES = 4


@dataclass
class Clock:
    wall: float = 0
    cpu: float = 0

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s ({self.cpu:5.2f} CPU)"


@contextmanager
def timed() -> Iterator[Clock]:
    def now() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime

    clock, start = Clock(), now()
    yield clock
    clock.wall, clock.cpu = np.subtract(now(), start)


def read(corpus: str, tokenizer: Tokenizer) -> list[np.ndarray]:
    """Files from one language after another, until there are tokens to spare; shuffled."""
    files: list[np.ndarray] = []
    for language in LANGUAGES.values():
        with Pool(open_source(corpus), language, seed=0) as pool:
            files += [file.token_ids for file in pool.spare(tokenizer, exclude=())]
        if sum(map(len, files)) > 1.5 * TRAINING_TOKENS:
            break
    return [files[index] for index in np.random.default_rng(0).permutation(len(files))]


def take_targets(files: list[np.ndarray], wanted: int) -> list[Targets]:
    """Targets with a full context, from files that are removed from the list."""
    taken: list[Targets] = []
    while wanted and files:
        ids = files.pop()[: CONTEXT + min(wanted, TARGETS_PER_FILE)]
        if len(ids) > CONTEXT:
            taken.append(Targets.whole(ids, CONTEXT)[CONTEXT:])
            wanted -= len(taken[-1])
    return taken


def first_tokens(files: list[np.ndarray], wanted: int) -> list[np.ndarray]:
    starts = np.cumsum([0, *map(len, files[:-1])])
    return [ids[: wanted - at] for ids, at in zip(files, starts, strict=True) if at < wanted]


def against_nltk(files: list[np.ndarray], test: list[Targets], vocabulary_size: int) -> None:
    """Laplace, where the two definitions coincide, so that the answers can be checked."""
    words = [str(token) for token in range(vocabulary_size - 1)] + ["<UNK>"]
    texts = [[words[token] for token in ids] for ids in files]
    reference = Laplace(ORDER, vocabulary=Vocabulary(words[:-1]))  # it adds <UNK>
    with timed() as their_fit:
        reference.fit(everygrams(text, max_len=ORDER) for text in texts)
    with timed() as their_scoring:
        best, logprobs = [], []
        for ids, position in ((f.token_ids, at) for f in test for at in f.positions):
            *context, target = (words[t] for t in ids[: position + 1][-ORDER:])
            logprobs.append(np.log(reference.score(target, context)))
            # NLTK has no argmax. This is its cheapest: only followers can beat the lowest id.
            followers = sorted({"0", *reference.context_counts(tuple(context))}, key=int)
            best.append(int(max(followers, key=lambda word: reference.score(word, context))))
    with timed() as our_fit:
        counts = Counts.of(files, vocabulary_size, ORDER)
        model = build(counts, tune(counts, "laplace", ORDER))
    with timed() as our_scoring:
        predictions = model.predict(test)
    np.testing.assert_array_equal(predictions.predicted_ids, best)
    np.testing.assert_allclose(np.asarray(predictions.logprobs), logprobs)
    ratio = (their_fit.cpu + their_scoring.cpu) / (our_fit.cpu + our_scoring.cpu)
    print(f"\nLaplace on {sum(map(len, files)):,} tokens, {len(best):,} targets; equal answers")
    print(f"NLTK       fit {their_fit}  score {their_scoring}")
    print(f"depthlens  fit {our_fit}  score {our_scoring}")
    print(f"{ratio:.0f} times NLTK in CPU time (target: 50)")


def against_kenlm(files: list[np.ndarray], test: list[Targets], vocabulary_size: int) -> None:
    if not (shutil.which("lmplz") and shutil.which("query")):
        print("\nKenLM: not run, since lmplz and query are not on PATH")
        return

    def run(command: str, lines: bytes, folder: str) -> bytes:
        return subprocess.run(
            command.split(), input=lines, cwd=folder, check=True, capture_output=True
        ).stdout

    def as_lines(texts: list[np.ndarray]) -> bytes:
        return "".join(" ".join(map(str, ids.tolist())) + "\n" for ids in texts).encode()

    training = as_lines(files)
    with tempfile.TemporaryDirectory() as folder:
        with timed() as clock:
            options = f"-o {ORDER} -S 1G -T . --discount_fallback --vocab_pad {vocabulary_size}"
            run(f"lmplz {options} --arpa model.arpa", training, folder)
        output = run("query -v word model.arpa", as_lines([f.token_ids for f in test]), folder)
    # One "word=id order log10" per token, and one for the end of each line.
    log10s = np.array([field.split()[2] for field in output.split(b"\t") if b"=" in field], float)
    starts = np.cumsum([0, *(len(file.token_ids) + 1 for file in test[:-1])])
    rows = np.concatenate([at + file.positions for at, file in zip(starts, test, strict=True)])
    print(f"\nKenLM lmplz, to an ARPA file: {clock}, perplexity {10 ** -log10s[rows].mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M", help="for its tokenizer")
    arguments = parser.parse_args()
    tokenizer = Tokenizer.load(arguments.model)
    files = read(arguments.corpus, tokenizer)
    test, heldout = take_targets(files, TARGETS), take_targets(files, HELDOUT_TARGETS)
    if not files:
        sys.exit(f"{arguments.corpus} has too little code: give a folder with 20 MB or more.")
    files = first_tokens(files, TRAINING_TOKENS)
    targets = np.concatenate([file.ids for file in test])

    with timed() as clock:
        counts = Counts.of(files, tokenizer.size, ORDER)
    print(f"Counting {ORDER}-grams in {sum(map(len, files)):,} tokens: {clock}")
    print(f"\n{'':15}{'tune and build':22}{f'{len(targets):,} with argmax':22}top-1  perplexity")
    for smoothing in SMOOTHINGS:
        with timed() as fitting:
            model = build(counts, tune(counts, smoothing, ORDER, heldout))
        with timed() as scoring:
            predicted, logprobs = model.predict(test)
        top1 = np.mean(predicted == targets)
        perplexity = "-" if logprobs is None else f"{np.exp(-logprobs.mean()):.3f}"
        print(f"{smoothing:14}{fitting}  {scoring}  {top1:6.1%}  {perplexity:>10}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"Peak memory of the whole process: {gigabytes:.2f} GB")
    print("Targets: fit in 10 s and 2 GB, score in 5 s")

    against_kenlm(files, test, tokenizer.size)
    against_nltk(first_tokens(files, NLTK_TRAINING_TOKENS), test[:NLTK_FILES], tokenizer.size)


if __name__ == "__main__":
    main()
