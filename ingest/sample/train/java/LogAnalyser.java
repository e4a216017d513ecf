import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;

/** Reports traffic, latency and visitor sessions from a web server's access log. */
public final class LogAnalyser {

    /** One line of the combined log format, followed by the request time in seconds. */
    record Request(String client, Instant time, String path, int status, long bytes, double millis) {
        private static final Pattern LINE = Pattern.compile(
                "(?<client>\\S+) \\S+ \\S+ \\[(?<time>[^]]+)] \"[A-Z]+ (?<path>[^ ?]+)[^\"]*\" "
                        + "(?<status>\\d{3}) (?<bytes>\\d+|-) .* (?<seconds>[\\d.]+)");
        private static final Pattern IDENTIFIER = Pattern.compile("/\\d+(?=/|$)");
        private static final DateTimeFormatter TIMESTAMP =
                DateTimeFormatter.ofPattern("dd/MMM/yyyy:HH:mm:ss Z", Locale.US);

        static Optional<Request> parse(String line) {
            Matcher matcher = LINE.matcher(line);
            if (!matcher.matches()) {
                return Optional.empty();
            }
            try {
                String bytes = matcher.group("bytes");
                return Optional.of(new Request(
                        matcher.group("client"),
                        TIMESTAMP.parse(matcher.group("time"), Instant::from),
                        matcher.group("path"),
                        Integer.parseInt(matcher.group("status")),
                        bytes.equals("-") ? 0 : Long.parseLong(bytes),
                        Double.parseDouble(matcher.group("seconds")) * 1000));
            } catch (DateTimeParseException | NumberFormatException e) {
                return Optional.empty();
            }
        }

        String route() {
            return IDENTIFIER.matcher(path).replaceAll("/{id}");
        }
    }

    record Session(Instant start, Instant end, int hits) {
        Session extendTo(Instant time) {
            return new Session(start, time, hits + 1);
        }

        double seconds() {
            return Duration.between(start, end).toSeconds();
        }
    }

    record Options(Path file, int top, Duration gap) {
        static Options parse(String... args) {
            Path file = null;
            int top = 10;
            Duration gap = Duration.ofMinutes(30);
            for (Iterator<String> rest = List.of(args).iterator(); rest.hasNext(); ) {
                String argument = rest.next();
                switch (argument) {
                    case "--top" -> top = positive(argument, rest);
                    case "--gap" -> gap = Duration.ofMinutes(positive(argument, rest));
                    default -> {
                        if (argument.startsWith("-") || file != null) {
                            throw new IllegalArgumentException("unexpected argument " + argument);
                        }
                        file = Path.of(argument);
                    }
                }
            }
            if (file == null) {
                throw new IllegalArgumentException("usage: [--top N] [--gap MINUTES] FILE");
            }
            return new Options(file, top, gap);
        }

        private static int positive(String flag, Iterator<String> rest) {
            int value = rest.hasNext() ? Integer.parseInt(rest.next()) : 0;
            if (value < 1) {
                throw new IllegalArgumentException(flag + " needs a positive number");
            }
            return value;
        }
    }

    static final class Distribution {
        private final double[] sorted;

        Distribution(DoubleStream values) {
            sorted = values.sorted().toArray();
        }

        /** The nearest-rank percentile, which is always one of the observed values. */
        double percentile(int percent) {
            int rank = (int) Math.ceil(percent * sorted.length / 100.0);
            return sorted[Math.max(rank, 1) - 1];
        }
    }

    private final Options options;
    private final List<Request> requests = new ArrayList<>();
    private int malformed;

    private LogAnalyser(Options options) {
        this.options = options;
    }

    private void load() throws IOException {
        try (var lines = Files.lines(options.file())) {
            lines.map(Request::parse)
                    .forEach(parsed -> parsed.ifPresentOrElse(requests::add, () -> malformed++));
        }
        if (requests.isEmpty()) {
            throw new IOException("no requests in " + options.file());
        }
        // Servers log on completion, so slow requests appear out of order.
        requests.sort(Comparator.comparing(Request::time));
    }

    private List<Session> sessions() {
        List<Session> closed = new ArrayList<>();
        Map<String, Session> open = new HashMap<>();
        for (Request request : requests) {
            Instant time = request.time();
            Session current = open.get(request.client());
            if (current != null && time.isAfter(current.end().plus(options.gap()))) {
                closed.add(current);
                current = null;
            }
            open.put(request.client(),
                    current == null ? new Session(time, time, 1) : current.extendTo(time));
        }
        closed.addAll(open.values());
        return closed;
    }

    private void report(PrintStream out) {
        long bytes = requests.stream().mapToLong(Request::bytes).sum();
        out.printf("%,d requests, %,d bytes, %d malformed%n", requests.size(), bytes, malformed);
        requests.stream()
                .collect(groupingBy(request -> request.status() / 100, TreeMap::new, counting()))
                .forEach((family, count) -> out.printf("  %dxx %,8d%n", family, count));

        out.printf("%n%-28s %7s %8s %8s%n", "Route", "hits", "p50", "p99");
        Comparator<List<Request>> byHits = Comparator.comparingInt(List::size);
        requests.stream().collect(groupingBy(Request::route)).values().stream()
                .sorted(byHits.reversed())
                .limit(options.top())
                .forEach(hits -> {
                    var latency = new Distribution(hits.stream().mapToDouble(Request::millis));
                    out.printf("%-28s %7d %8.1f %8.1f%n", hits.get(0).route(), hits.size(),
                            latency.percentile(50), latency.percentile(99));
                });

        List<Session> sessions = sessions();
        long bounces = sessions.stream().filter(session -> session.hits() == 1).count();
        var lengths = new Distribution(sessions.stream().mapToDouble(Session::seconds));
        out.printf("%n%d sessions, median %.0f s, %.1f%% bounced%n",
                sessions.size(), lengths.percentile(50), 100.0 * bounces / sessions.size());
    }

    private void reportErrors(PrintStream out) {
        Map<Instant, Long> byHour = requests.stream()
                .filter(request -> request.status() >= 500)
                .map(request -> request.time().truncatedTo(ChronoUnit.HOURS))
                .collect(groupingBy(hour -> hour, TreeMap::new, counting()));
        long peak = byHour.values().stream().max(Long::compare).orElse(0L);
        out.println(peak == 0 ? "No server errors" : "Server errors by hour:");
        byHour.forEach((hour, count) -> {
            String bar = "#".repeat(Math.toIntExact(30 * count / peak));
            out.printf("  %s %5d %s%n", hour, count, bar);
        });
    }

    public static void main(String[] args) {
        try {
            var analyser = new LogAnalyser(Options.parse(args));
            analyser.load();
            analyser.report(System.out);
            analyser.reportErrors(System.out);
        } catch (IllegalArgumentException | IOException e) {
            System.err.println("error: " + e.getMessage());
            System.exit(1);
        }
    }
}
