"""Summarise a web server's access log: traffic, latency and visitor sessions."""

import argparse
import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit

# The combined log format, followed by the request time in seconds.
LINE = re.compile(
    r"(?P<host>\S+) \S+ \S+ \[(?P<time>[^]]+)\] "
    r'"(?P<method>[A-Z]+) (?P<target>\S+) [^"]*" '
    r'(?P<status>\d{3}) (?P<size>\d+|-) "[^"]*" "(?P<agent>[^"]*)" '
    r"(?P<seconds>[\d.]+)"
)
CRAWLER = re.compile(r"bot|crawler|spider", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Request:
    host: str
    time: datetime
    method: str
    path: str
    status: int
    size: int
    agent: str
    millis: float

    @classmethod
    def parse(cls, line: str) -> Request:
        match = LINE.fullmatch(line.strip())
        if match is None:
            raise ValueError("not in the combined log format")
        return cls(
            host=match["host"],
            time=datetime.strptime(match["time"], "%d/%b/%Y:%H:%M:%S %z"),
            method=match["method"],
            path=urlsplit(match["target"]).path,
            status=int(match["status"]),
            size=0 if match["size"] == "-" else int(match["size"]),
            agent=match["agent"],
            millis=float(match["seconds"]) * 1000,
        )

    @property
    def route(self) -> str:
        """The endpoint, with numeric identifiers folded together."""
        parts = (":id" if part.isdigit() else part for part in self.path.split("/"))
        return f"{self.method} {'/'.join(parts)}"


@dataclass
class Log:
    requests: list[Request] = field(default_factory=list)
    malformed: int = 0

    def read(self, path: Path, *, strict: bool) -> None:
        with path.open(encoding="utf-8", errors="replace") as lines:
            for number, line in enumerate(lines, start=1):
                if line.isspace():
                    continue
                try:
                    self.requests.append(Request.parse(line))
                except ValueError as error:
                    if strict:
                        raise ValueError(f"{path}:{number}: {error}") from error
                    self.malformed += 1


def split_sessions(requests: Iterable[Request], gap: timedelta) -> Iterator[list[Request]]:
    """Yield each visitor's runs of requests that have no pause longer than `gap`."""
    ordered = sorted(requests, key=attrgetter("host", "agent", "time"))
    for _, visits in groupby(ordered, key=attrgetter("host", "agent")):
        session: list[Request] = []
        for request in visits:
            if session and request.time - session[-1].time > gap:
                yield session
                session = []
            session.append(request)
        yield session


def percentile(ordered: Sequence[float], percent: float) -> float:
    """Interpolate linearly between the two nearest ranks."""
    rank = (len(ordered) - 1) * percent / 100
    low, high = math.floor(rank), math.ceil(rank)
    return ordered[low] + (ordered[high] - ordered[low]) * (rank - low)


def human_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} TiB"


def traffic_section(requests: Sequence[Request]) -> Iterator[str]:
    yield f"Requests: {len(requests):,}"
    yield f"Transferred: {human_size(sum(request.size for request in requests))}"
    classes = Counter(request.status // 100 for request in requests)
    for digit, count in sorted(classes.items()):
        share = count / len(requests)
        yield f"  {digit}xx {count:>8} {share:>7.1%} {'#' * round(share * 40)}"


def latency_section(requests: Iterable[Request], top: int) -> Iterator[str]:
    timings: defaultdict[str, list[float]] = defaultdict(list)
    for request in requests:
        timings[request.route].append(request.millis)
    busiest = sorted(timings, key=lambda route: (-len(timings[route]), route))[:top]
    width = max(map(len, busiest))
    yield f"{'Route':<{width}} {'hits':>7} {'p50':>8} {'p90':>8} {'p99':>8}"
    for route in busiest:
        ordered = sorted(timings[route])
        cells = " ".join(f"{percentile(ordered, percent):8.1f}" for percent in (50, 90, 99))
        yield f"{route:<{width}} {len(ordered):>7} {cells}"


def session_section(sessions: Sequence[list[Request]], top: int) -> Iterator[str]:
    durations = sorted((visit[-1].time - visit[0].time).total_seconds() for visit in sessions)
    yield f"Sessions: {len(sessions):,}"
    yield f"Median duration: {timedelta(seconds=round(percentile(durations, 50)))}"
    yield f"Bounce rate: {fmean(len(visit) == 1 for visit in sessions):.1%}"
    yield "Entry pages:"
    for path, count in Counter(visit[0].path for visit in sessions).most_common(top):
        yield f"  {count:>6} {path}"


def error_section(requests: Iterable[Request], top: int) -> Iterator[str]:
    errors = [request for request in requests if request.status >= 500]
    if not errors:
        yield "No server errors"
        return
    hours = Counter(error.time.astimezone(UTC).replace(minute=0, second=0) for error in errors)
    worst, count = hours.most_common(1)[0]
    yield f"Server errors: {len(errors):,}, peaking at {count} from {worst:%d %b %H:%M} UTC"
    failing = Counter((error.status, error.route) for error in errors)
    for (status, route), count in failing.most_common(top):
        yield f"  {count:>6} {status} {route}"


def positive_int(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return value


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Summarise web server access logs.")
    parser.add_argument("logs", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--top", type=positive_int, default=10, help="rows in each table")
    parser.add_argument(
        "--gap", type=positive_int, default=30, help="idle minutes that end a session"
    )
    parser.add_argument("--no-bots", action="store_true", help="leave out known crawlers")
    parser.add_argument("--strict", action="store_true", help="stop at the first bad line")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(argv)
    log = Log()
    try:
        for path in options.logs:
            log.read(path, strict=options.strict)
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1

    requests = log.requests
    if options.no_bots:
        requests = [request for request in requests if not CRAWLER.search(request.agent)]
    if not requests:
        print("error: no requests to report on", file=sys.stderr)
        return 1

    sessions = list(split_sessions(requests, timedelta(minutes=options.gap)))
    sections = (
        traffic_section(requests),
        latency_section(requests, options.top),
        session_section(sessions, options.top),
        error_section(requests, options.top),
    )
    print("\n\n".join("\n".join(section) for section in sections))
    if log.malformed:
        print(f"skipped {log.malformed} malformed lines", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
