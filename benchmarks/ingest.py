"""Time and peak memory of a draw from 1,000 and 10,000 real files.

    python -m benchmarks.ingest CORPUS

CORPUS holds code in the six default languages. Real corpora seldom have 10,000 files of one, so
the files are sampled from all six, and each language draws its share of 512.
"""

import argparse
import random
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from ingest.languages import LANGUAGES
from ingest.selection import Pool
from ingest.sources import open_source
from ingest.tokens import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M"
SIZES = (1_000, 10_000)
FILES, CONTEXT = 512, 1024
DEFAULT_LANGUAGES = [language for language in LANGUAGES.values() if language.default]


def measure(folder: Path) -> str:
    """Runs in a process of its own, so that the peak memory is this draw's."""
    tokenizer = Tokenizer.load(MODEL)
    start, cpu_start = time.perf_counter(), time.process_time()
    reading, drawn = 0.0, 0
    for language in DEFAULT_LANGUAGES:
        opened = time.perf_counter()
        with Pool(open_source(str(folder / language.name)), language, seed=0) as pool:
            reading += time.perf_counter() - opened
            drawn += sum(1 for _ in pool.draw(tokenizer, FILES // len(DEFAULT_LANGUAGES), CONTEXT))
            pool.skipped()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return f"{drawn:6} {reading:10.2f} {seconds:8.2f} {cpu_seconds:6.2f} {megabytes:8.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a draw from 1,000 and 10,000 files.")
    parser.add_argument("corpus", type=Path, help="a folder of real code")
    paths = sorted(path for path in parser.parse_args().corpus.rglob("*") if path.is_file())
    files = [
        (language.name, path)
        for language in DEFAULT_LANGUAGES
        for path in paths
        if language.has_extension(path.name)
    ]
    if len(files) < max(SIZES):
        parser.error(f"the corpus has {len(files):,} source files; it needs {max(SIZES):,}")
    print(" files     MB  drawn  reading s  total s  CPU s  peak MB")
    for size in SIZES:
        sample = random.Random(0).sample(files, size)
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            for language in DEFAULT_LANGUAGES:
                Path(folder, language.name).mkdir()
            for number, (name, path) in enumerate(sample):
                shutil.copyfile(path, Path(folder, name, f"{number}{path.suffix}"))
            megabytes = sum(path.stat().st_size for _, path in sample) / 1e6
            result = process.submit(measure, Path(folder)).result()
        print(f"{size:6} {megabytes:6.0f} {result}")


if __name__ == "__main__":
    main()
