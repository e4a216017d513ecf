import sys

from benchmarks.usage import usage_of

MB = 1_000_000


def test_a_peak_is_the_commands_own_however_large_its_caller():
    ballast = b"x" * (200 * MB)
    peak = usage_of([sys.executable, "-c", f"held = b'x' * {50 * MB}"]).peak_bytes
    assert 50 * MB < peak < len(ballast) / 2
