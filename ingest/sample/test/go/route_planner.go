// Command route_planner finds the earliest arrival between two stops of a CSV timetable.
package main

import (
	"cmp"
	"container/heap"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"
)

const timetable = `red,Docks,17:02
red,Foundry,17:09
red,Plaza,17:18
blue,Plaza,17:19
blue,Stadium,17:31
green,Plaza,17:24
green,Gardens,17:30
green,Stadium,17:41
`

var ErrNoRoute = errors.New("no route")

// Clock is a time of day in minutes since midnight. It implements flag.Value.
type Clock int

func (c Clock) String() string { return fmt.Sprintf("%02d:%02d", c/60, c%60) }

func (c *Clock) Set(s string) error {
	t, err := time.Parse("15:04", s)
	if err != nil {
		return fmt.Errorf("invalid time %q", s)
	}
	*c = Clock(t.Hour()*60 + t.Minute())
	return nil
}

type call struct {
	trip, stop string
	at         Clock
	next       *call
}

// Network lists the calls at each stop in time order.
type Network map[string][]*call

// Parse reads trip,stop,time records. A trip's records must be in calling order.
func Parse(r io.Reader) (Network, error) {
	reader := csv.NewReader(r)
	reader.FieldsPerRecord = 3
	reader.Comment = '#'

	network := make(Network)
	latest := make(map[string]*call)
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		c := &call{trip: record[0], stop: record[1]}
		if err := c.at.Set(record[2]); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if prev, ok := latest[c.trip]; ok {
			if c.at < prev.at {
				return nil, fmt.Errorf("line %d: trip %s goes back in time", line, c.trip)
			}
			prev.next = c
		}
		latest[c.trip] = c
		network[c.stop] = append(network[c.stop], c)
	}
	for _, calls := range network {
		slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Compare(a.at, b.at) })
	}
	return network, nil
}

func (n Network) departures(stop string, after Clock) []*call {
	i, _ := slices.BinarySearchFunc(n[stop], after, func(c *call, t Clock) int {
		return cmp.Compare(c.at, t)
	})
	return n[stop][i:]
}

type label struct {
	stop string
	at   Clock
}

type frontier []label

func (f frontier) Len() int           { return len(f) }
func (f frontier) Less(i, j int) bool { return f[i].at < f[j].at }
func (f frontier) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(x any)        { *f = append(*f, x.(label)) }

func (f *frontier) Pop() any {
	last := len(*f) - 1
	top := (*f)[last]
	*f = (*f)[:last]
	return top
}

type ride struct {
	board, alight *call
	stops         int
}

type Itinerary []ride

type Query struct {
	From, To   string
	Leave      Clock
	ChangeTime int
}

// Plan runs Dijkstra's algorithm with whole rides as edges.
func (n Network) Plan(q Query) (Itinerary, error) {
	for _, stop := range []string{q.From, q.To} {
		if _, ok := n[stop]; !ok {
			return nil, fmt.Errorf("unknown stop %q", stop)
		}
	}
	best := map[string]Clock{q.From: q.Leave}
	via := make(map[string]ride)
	queue := &frontier{{q.From, q.Leave}}
	for queue.Len() > 0 {
		cur := heap.Pop(queue).(label)
		if cur.stop == q.To {
			var rides Itinerary
			for stop := q.To; stop != q.From; stop = via[stop].board.stop {
				rides = append(rides, via[stop])
			}
			slices.Reverse(rides)
			return rides, nil
		}
		if cur.at > best[cur.stop] {
			continue
		}
		ready := cur.at
		if cur.stop != q.From {
			ready += Clock(q.ChangeTime)
		}
		for _, board := range n.departures(cur.stop, ready) {
			for c, stops := board.next, 1; c != nil; c, stops = c.next, stops+1 {
				if known, ok := best[c.stop]; ok && known <= c.at {
					continue
				}
				best[c.stop] = c.at
				via[c.stop] = ride{board, c, stops}
				heap.Push(queue, label{c.stop, c.at})
			}
		}
	}
	return nil, fmt.Errorf("%s to %s after %v: %w", q.From, q.To, q.Leave, ErrNoRoute)
}

func (it Itinerary) String() string {
	if len(it) == 0 {
		return "You are already there."
	}
	var b strings.Builder
	for i, r := range it {
		if i > 0 {
			fmt.Fprintf(&b, "       change, %d min\n", r.board.at-it[i-1].alight.at)
		}
		fmt.Fprintf(&b, "%v  %-10s board %s\n", r.board.at, r.board.stop, r.board.trip)
		fmt.Fprintf(&b, "%v  %-10s alight after %d stop(s)\n", r.alight.at, r.alight.stop, r.stops)
	}
	fmt.Fprintf(&b, "Travel time: %d min", it[len(it)-1].alight.at-it[0].board.at)
	return b.String()
}

// WriteBoard lists the vehicles that leave stop from the given time onwards.
func (n Network) WriteBoard(w io.Writer, stop string, after Clock) error {
	for _, c := range n.departures(stop, after) {
		var onward []string
		for next := c.next; next != nil; next = next.next {
			onward = append(onward, next.stop)
		}
		if len(onward) == 0 {
			continue
		}
		if _, err := fmt.Fprintf(w, "%v  %-6s %s\n", c.at, c.trip, strings.Join(onward, ", ")); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	log.SetFlags(0)
	q := Query{Leave: 17 * 60}
	flag.StringVar(&q.From, "from", "Docks", "first stop")
	flag.StringVar(&q.To, "to", "Stadium", "last stop")
	flag.IntVar(&q.ChangeTime, "change", 3, "minutes needed to change vehicles")
	flag.Var(&q.Leave, "leave", "earliest departure")
	board := flag.Bool("board", false, "list departures instead of planning")
	flag.Parse()

	network, err := Parse(strings.NewReader(timetable))
	if err != nil {
		log.Fatalf("reading timetable: %v", err)
	}
	if *board {
		if err := network.WriteBoard(os.Stdout, q.From, q.Leave); err != nil {
			log.Fatal(err)
		}
		return
	}
	itinerary, err := network.Plan(q)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(itinerary)
}
