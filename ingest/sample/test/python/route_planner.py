"""Plan the earliest arrival across a timetable of repeating services and footpaths."""

import heapq
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import groupby, islice, pairwise, repeat
from operator import attrgetter, itemgetter
from typing import NamedTuple, Self

TIMETABLE = """
stop HBR Harbour Steps
stop MKT Market Cross
stop CEN Central Station
stop LIB City Library
stop UNI University Gate
stop OBS Old Observatory
line Tram 06:00-22:00 12 HBR+0 MKT+5 CEN+11
line Metro 06:04-23:00 10 CEN+0 LIB+3 UNI+9
line Hopper 07:15-19:15 30 MKT+0 LIB+14 OBS+41
walk UNI OBS 8
"""


class TimetableError(ValueError):
    """A timetable record or a query could not be understood."""


def parse_clock(text: str) -> int:
    hours, _, minutes = text.partition(":")
    if not (hours.isdecimal() and minutes.isdecimal() and int(minutes) < 60):
        raise TimetableError(f"{text!r} is not a time of day")
    return int(hours) * 60 + int(minutes)


def format_clock(minutes: int) -> str:
    return "{:02}:{:02}".format(*divmod(minutes, 60))


@dataclass(frozen=True, slots=True)
class Leg:
    origin: str
    destination: str
    departs: int
    arrives: int
    line: str | None = None
    stops: int = 1


class Link(NamedTuple):
    line: str
    destination: str
    duration: int
    departures: range


@dataclass
class Network:
    names: dict[str, str] = field(default_factory=dict)
    links: dict[str, list[Link]] = field(default_factory=lambda: defaultdict(list))
    footpaths: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))

    @classmethod
    def parse(cls, text: str) -> Self:
        network = cls()
        for number, record in enumerate(text.splitlines(), start=1):
            try:
                network._add(record.split())
            except ValueError as error:
                raise TimetableError(f"line {number}: {error}") from error
        return network

    def _add(self, words: list[str]) -> None:
        match words:
            case []:
                pass
            case ["stop", code, *name] if name:
                self.names[code] = " ".join(name)
            case ["walk", here, there, minutes] if minutes.isdecimal():
                self.require(here, there)
                self.footpaths[here][there] = self.footpaths[there][here] = int(minutes)
            case ["line", name, hours, headway, *calls] if len(calls) > 1:
                first, last = map(parse_clock, hours.split("-"))
                self._add_line(name, range(first, last + 1, int(headway)), calls)
            case _:
                raise TimetableError(f"cannot read {' '.join(words)!r}")

    def _add_line(self, name: str, starts: range, calls: list[str]) -> None:
        pattern = [(code, int(offset)) for code, offset in (call.split("+") for call in calls)]
        for (here, leaves), (there, reaches) in pairwise(pattern):
            self.require(here, there)
            if reaches <= leaves:
                raise TimetableError(f"{name} reaches {there} before it leaves {here}")
            departures = range(starts.start + leaves, starts.stop + leaves, starts.step)
            self.links[here].append(Link(name, there, reaches - leaves, departures))

    def require(self, *codes: str) -> None:
        for code in codes:
            if code not in self.names:
                similar = get_close_matches(code, self.names, n=1)
                hint = f" (did you mean {similar[0]}?)" if similar else ""
                raise TimetableError(f"unknown stop {code}{hint}")

    def onward(self, stop: str, now: int) -> Iterator[Leg]:
        """Yield the first available leg along every link that leaves a stop."""
        for line, destination, duration, departures in self.links[stop]:
            index = bisect_left(departures, now)
            if index < len(departures):
                departs = departures[index]
                yield Leg(stop, destination, departs, departs + duration, line)
        for destination, minutes in self.footpaths[stop].items():
            yield Leg(stop, destination, now, now + minutes)


def earliest_arrival(network: Network, origin: str, goal: str, start: int) -> list[Leg] | None:
    """Run Dijkstra on arrival times, which is exact because waiting never helps."""
    network.require(origin, goal)
    best = {origin: start}
    reached_by: dict[str, Leg] = {}
    frontier = [(start, origin)]
    while frontier:
        now, stop = heapq.heappop(frontier)
        if stop == goal:
            path = []
            while stop != origin:
                path.append(reached_by[stop])
                stop = path[-1].origin
            return path[::-1]
        if now > best[stop]:
            continue
        for leg in network.onward(stop, now):
            if leg.arrives < best.get(leg.destination, math.inf):
                best[leg.destination] = leg.arrives
                reached_by[leg.destination] = leg
                heapq.heappush(frontier, (leg.arrives, leg.destination))
    return None


def merge_rides(path: list[Leg]) -> Iterator[Leg]:
    for _, group in groupby(path, key=attrgetter("line")):
        hops = list(group)
        last = hops[-1]
        yield replace(hops[0], destination=last.destination, arrives=last.arrives, stops=len(hops))


def itinerary(network: Network, path: list[Leg], start: int) -> Iterator[str]:
    now = start
    rides = 0
    for leg in merge_rides(path):
        if wait := leg.departs - now:
            yield f"{'':13}wait {wait} min at {network.names[leg.origin]}"
        if leg.line is None:
            action = "walk"
        else:
            rides += 1
            action = f"take the {leg.line} {leg.stops} stop{'s' * (leg.stops > 1)}"
        span = f"{format_clock(leg.departs)}-{format_clock(leg.arrives)}"
        yield f"{span}  {action} to {network.names[leg.destination]}"
        now = leg.arrives
    yield f"{now - start} min in all, changes: {max(rides - 1, 0)}"


def departure_board(network: Network, stop: str, now: int, limit: int = 4) -> Iterator[str]:
    network.require(stop)
    upcoming = (
        zip(link.departures[bisect_left(link.departures, now) :], repeat(link))
        for link in network.links[stop]
    )
    yield f"Departures from {network.names[stop]} at {format_clock(now)}"
    for departs, link in islice(heapq.merge(*upcoming, key=itemgetter(0)), limit):
        countdown = "due" if departs == now else f"{departs - now} min"
        next_stop = network.names[link.destination]
        yield f"{format_clock(departs)}  {link.line:<8}{next_stop:<18}{countdown:>7}"


def main() -> None:
    network = Network.parse(TIMETABLE)
    print(*departure_board(network, "MKT", parse_clock("08:05")), sep="\n")
    queries = [("HBR", "OBS", "08:05"), ("MKT", "UNI", "23:30"), ("CEN", "UNO", "09:00")]
    for origin, goal, clock in queries:
        print(f"\n{origin} to {goal}, leaving at {clock}")
        start = parse_clock(clock)
        try:
            path = earliest_arrival(network, origin, goal, start)
        except TimetableError as error:
            print(f"error: {error}")
            continue
        if path is None:
            print("no more services today")
        else:
            print(*itinerary(network, path, start), sep="\n")


if __name__ == "__main__":
    main()
