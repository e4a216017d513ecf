// Loganalyser reports traffic, latency and visitor sessions from an access log.
package main

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

const timeLayout = "02/Jan/2006:15:04:05 -0700"

// linePattern matches the combined log format followed by the request time in seconds.
var linePattern = regexp.MustCompile(
	`^(\S+) \S+ \S+ \[([^]]+)\] "([A-Z]+) (\S+) [^"]*" (\d{3}) (\d+|-) "[^"]*" "([^"]*)" ([\d.]+)$`)

var errFormat = errors.New("not in the combined log format")

type visitor struct {
	addr, agent string
}

type request struct {
	visitor
	at      time.Time
	route   string
	status  int
	bytes   int64
	latency time.Duration
}

func parseRequest(line string) (request, error) {
	m := linePattern.FindStringSubmatch(line)
	if m == nil {
		return request{}, errFormat
	}
	r := request{visitor: visitor{m[1], m[7]}, route: m[3] + " " + normalise(m[4])}
	var err error
	if r.at, err = time.Parse(timeLayout, m[2]); err != nil {
		return request{}, fmt.Errorf("timestamp: %w", err)
	}
	if r.latency, err = time.ParseDuration(m[8] + "s"); err != nil {
		return request{}, fmt.Errorf("request time: %w", err)
	}
	// The pattern admits only digits here, or a dash that stands for zero.
	r.status, _ = strconv.Atoi(m[5])
	r.bytes, _ = strconv.ParseInt(m[6], 10, 64)
	return r, nil
}

// normalise drops the query and folds numeric path segments together.
func normalise(target string) string {
	path, _, _ := strings.Cut(target, "?")
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if _, err := strconv.Atoi(segment); err == nil {
			segments[i] = "{id}"
		}
	}
	return strings.Join(segments, "/")
}

func readLog(in io.Reader, strict bool) (requests []request, skipped int, err error) {
	scanner := bufio.NewScanner(in)
	for number := 1; scanner.Scan(); number++ {
		r, err := parseRequest(scanner.Text())
		switch {
		case err == nil:
			requests = append(requests, r)
		case strict:
			return nil, 0, fmt.Errorf("line %d: %w", number, err)
		default:
			skipped++
		}
	}
	slices.SortFunc(requests, func(a, b request) int { return a.at.Compare(b.at) })
	return requests, skipped, scanner.Err()
}

type session struct {
	start, end time.Time
	hits       int
}

// splitSessions expects requests in time order.
func splitSessions(requests []request, gap time.Duration) []*session {
	var all []*session
	open := make(map[visitor]*session)
	for _, r := range requests {
		s, ok := open[r.visitor]
		if !ok || r.at.Sub(s.end) > gap {
			s = &session{start: r.at}
			open[r.visitor] = s
			all = append(all, s)
		}
		s.end = r.at
		s.hits++
	}
	return all
}

// percentile returns the nearest-rank percentile of a sorted, non-empty slice.
func percentile[T cmp.Ordered](sorted []T, percent int) T {
	rank := (len(sorted)*percent + 99) / 100
	return sorted[max(rank, 1)-1]
}

func writeTraffic(w io.Writer, requests []request) {
	var total int64
	families := make(map[int]int)
	for _, r := range requests {
		total += r.bytes
		families[r.status/100]++
	}
	fmt.Fprintf(w, "%d requests, %d bytes\n", len(requests), total)
	for _, family := range slices.Sorted(maps.Keys(families)) {
		fmt.Fprintf(w, "  %dxx\t%d\n", family, families[family])
	}
}

func writeRoutes(w io.Writer, requests []request, top int) {
	latencies := make(map[string][]time.Duration)
	for _, r := range requests {
		latencies[r.route] = append(latencies[r.route], r.latency)
	}
	routes := slices.SortedFunc(maps.Keys(latencies), func(a, b string) int {
		return cmp.Or(len(latencies[b])-len(latencies[a]), strings.Compare(a, b))
	})
	fmt.Fprintln(w, "\nROUTE\tHITS\tP50\tP99")
	for _, route := range routes[:min(top, len(routes))] {
		times := latencies[route]
		slices.Sort(times)
		fmt.Fprintf(w, "%s\t%d\t%v\t%v\n", route, len(times), percentile(times, 50), percentile(times, 99))
	}
}

func writeSessions(w io.Writer, sessions []*session) {
	lengths := make([]time.Duration, len(sessions))
	bounces := 0
	for i, s := range sessions {
		lengths[i] = s.end.Sub(s.start)
		if s.hits == 1 {
			bounces++
		}
	}
	slices.Sort(lengths)
	fmt.Fprintf(w, "\n%d sessions, median %v, %d bounced\n", len(sessions), percentile(lengths, 50), bounces)
}

func writeSlowest(w io.Writer, requests []request, top int) {
	slowest := slices.SortedFunc(slices.Values(requests), func(a, b request) int {
		return cmp.Compare(b.latency, a.latency)
	})
	fmt.Fprintln(w, "\nSLOWEST\tCLIENT\tTIME (UTC)\tLATENCY")
	for _, r := range slowest[:min(top, len(slowest))] {
		fmt.Fprintf(w, "%s\t%s\t%s\t%v\n", r.route, r.addr, r.at.UTC().Format(time.DateTime), r.latency)
	}
}

func run() error {
	top := flag.Int("top", 10, "rows in each table")
	gap := flag.Duration("gap", 30*time.Minute, "idle time that ends a session")
	strict := flag.Bool("strict", false, "stop at the first malformed line")
	flag.Parse()
	if flag.NArg() != 1 || *top < 1 {
		return errors.New("usage: loganalyser [-top n] [-gap duration] [-strict] file")
	}

	file, err := os.Open(flag.Arg(0))
	if err != nil {
		return err
	}
	defer file.Close()
	requests, skipped, err := readLog(file, *strict)
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	if len(requests) == 0 {
		return fmt.Errorf("no requests in %s", file.Name())
	}
	if skipped > 0 {
		log.Printf("skipped %d malformed lines", skipped)
	}

	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	writeTraffic(w, requests)
	writeRoutes(w, requests, *top)
	writeSlowest(w, requests, *top)
	writeSessions(w, splitSessions(requests, *gap))
	return w.Flush()
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
