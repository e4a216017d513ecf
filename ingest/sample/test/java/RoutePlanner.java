import java.time.Duration;
import java.time.LocalTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.TreeMap;

/** Finds the earliest arrival between two stations within a single service day. */
public final class RoutePlanner {
    private static final String TIMETABLE = """
            station; Northgate; 2
            station; Riverside; 3
            station; Junction; 5
            station; Airport; 4
            trip; Local; Northgate 07:10, Riverside 07:22, Junction 07:35
            trip; Express; Junction 07:38, Airport 07:55
            trip; Shuttle; Junction 07:45, Airport 08:12
            """;

    record Station(String name, Duration changeTime) {}

    /** One vehicle's run. Trips are compared by identity, as several may share a service name. */
    static final class Trip {
        final String service;
        final List<Call> calls = new ArrayList<>();

        Trip(String service) {
            this.service = service;
        }
    }

    record Call(Trip trip, int sequence, Station station, LocalTime time) {
        List<Call> laterCalls() {
            return trip.calls.subList(sequence + 1, trip.calls.size());
        }
    }

    record Ride(Call board, Call alight) {
        int stops() {
            return alight.sequence() - board.sequence();
        }
    }

    record Itinerary(LocalTime requested, List<Ride> rides) {
        String describe() {
            var text = new StringBuilder();
            LocalTime now = requested;
            for (Ride ride : rides) {
                Call board = ride.board();
                Call alight = ride.alight();
                long wait = Duration.between(now, board.time()).toMinutes();
                text.append(String.format("  %s  board the %s at %s (%d min wait)%n",
                        board.time(), board.trip().service, board.station().name(), wait));
                text.append(String.format("  %s  alight at %s after %d stop(s)%n",
                        alight.time(), alight.station().name(), ride.stops()));
                now = alight.time();
            }
            Duration total = Duration.between(requested, now);
            return text.append(String.format("  Journey time %dh %02dm, %d change(s)",
                    total.toHours(), total.toMinutesPart(), Math.max(0, rides.size() - 1))).toString();
        }
    }

    static final class TimetableException extends Exception {
        private static final long serialVersionUID = 1L;

        TimetableException(int lineNumber, Throwable cause) {
            super("Line " + lineNumber + ": " + cause.getMessage(), cause);
        }
    }

    private record Label(Station station, LocalTime arrival, Ride ride, Label previous) {}

    private final Map<String, Station> stations = new HashMap<>();
    private final Map<Station, NavigableMap<LocalTime, List<Call>>> departures = new HashMap<>();

    private RoutePlanner() {}

    static RoutePlanner parse(String timetable) throws TimetableException {
        var planner = new RoutePlanner();
        List<String> lines = timetable.lines().map(String::strip).toList();
        for (int i = 0; i < lines.size(); i++) {
            if (lines.get(i).isEmpty()) {
                continue;
            }
            try {
                planner.addRecord(lines.get(i).split("\\s*;\\s*"));
            } catch (IllegalArgumentException | DateTimeParseException e) {
                throw new TimetableException(i + 1, e);
            }
        }
        return planner;
    }

    private void addRecord(String[] fields) {
        if (fields.length != 3) {
            throw new IllegalArgumentException("expected three fields, found " + fields.length);
        }
        switch (fields[0]) {
            case "station" -> addStation(fields[1], Integer.parseUnsignedInt(fields[2]));
            case "trip" -> addTrip(new Trip(fields[1]), fields[2].split("\\s*,\\s*"));
            default -> throw new IllegalArgumentException("unknown record type " + fields[0]);
        }
    }

    private void addStation(String name, int changeMinutes) {
        var station = new Station(name, Duration.ofMinutes(changeMinutes));
        if (stations.putIfAbsent(name, station) != null) {
            throw new IllegalArgumentException(name + " is declared twice");
        }
        departures.put(station, new TreeMap<>());
    }

    private void addTrip(Trip trip, String[] entries) {
        LocalTime previous = LocalTime.MIN;
        for (String entry : entries) {
            int space = entry.lastIndexOf(' ');
            if (space < 0) {
                throw new IllegalArgumentException("no time given for " + entry);
            }
            Station station = station(entry.substring(0, space));
            LocalTime time = LocalTime.parse(entry.substring(space + 1));
            if (time.isBefore(previous)) {
                throw new IllegalArgumentException(trip.service + " runs backwards at " + entry);
            }
            var call = new Call(trip, trip.calls.size(), station, time);
            trip.calls.add(call);
            departures.get(station).computeIfAbsent(time, key -> new ArrayList<>()).add(call);
            previous = time;
        }
    }

    private Station station(String name) {
        return Optional.ofNullable(stations.get(name))
                .orElseThrow(() -> new IllegalArgumentException("unknown station " + name));
    }

    /** Each edge is a whole ride, so staying on board never incurs a change time. */
    Optional<Itinerary> plan(String from, String to, LocalTime start) {
        Station target = station(to);
        Map<Station, LocalTime> best = new HashMap<>(Map.of(station(from), start));
        var queue = new PriorityQueue<Label>(Comparator.comparing(Label::arrival));
        queue.add(new Label(station(from), start, null, null));

        while (!queue.isEmpty()) {
            Label label = queue.poll();
            if (label.station().equals(target)) {
                return Optional.of(new Itinerary(start, ridesTo(label)));
            }
            if (label.arrival().isAfter(best.get(label.station()))) {
                continue;
            }
            for (Call board : catchable(label)) {
                for (Call alight : board.laterCalls()) {
                    if (alight.time().isBefore(best.getOrDefault(alight.station(), LocalTime.MAX))) {
                        best.put(alight.station(), alight.time());
                        queue.add(new Label(alight.station(), alight.time(), new Ride(board, alight), label));
                    }
                }
            }
        }
        return Optional.empty();
    }

    Optional<LocalTime> lastDeparture(String name) {
        return departures.get(station(name)).descendingMap().values().stream()
                .flatMap(List::stream)
                .filter(call -> !call.laterCalls().isEmpty())
                .map(Call::time)
                .findFirst();
    }

    private List<Call> catchable(Label label) {
        Duration margin = label.ride() == null ? Duration.ZERO : label.station().changeTime();
        return departures.get(label.station()).tailMap(label.arrival(), true).values().stream()
                .flatMap(List::stream)
                .filter(call -> Duration.between(label.arrival(), call.time()).compareTo(margin) >= 0)
                .toList();
    }

    private static List<Ride> ridesTo(Label last) {
        Deque<Ride> rides = new ArrayDeque<>();
        for (Label label = last; label.ride() != null; label = label.previous()) {
            rides.addFirst(label.ride());
        }
        return List.copyOf(rides);
    }

    public static void main(String[] args) throws TimetableException {
        RoutePlanner planner = parse(TIMETABLE);
        for (LocalTime start : List.of(LocalTime.of(7, 0), LocalTime.of(9, 30))) {
            System.out.println("Northgate to Airport from " + start);
            System.out.println(planner.plan("Northgate", "Airport", start)
                    .map(Itinerary::describe)
                    .orElse("  No connection today"));
        }
        planner.lastDeparture("Northgate")
                .ifPresent(time -> System.out.println("The last train leaves at " + time));
    }
}
