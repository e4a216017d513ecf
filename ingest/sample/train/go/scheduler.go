// Scheduler runs a graph of jobs on a pool of goroutines, retrying failures.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"time"
)

var (
	// ErrPermanent marks a failure that is not worth retrying.
	ErrPermanent = errors.New("permanent failure")
	// ErrSkipped marks a job that never ran because a dependency failed.
	ErrSkipped = errors.New("skipped")
)

// A Job is a unit of work. Run must return promptly once its context is done.
type Job struct {
	Name    string
	Needs   []string
	Retries int
	Timeout time.Duration
	Run     func(context.Context) error
}

type Result struct {
	Name     string
	Attempts int
	Elapsed  time.Duration
	Err      error
}

func (r Result) String() string {
	status := "ok"
	if r.Err != nil {
		status = r.Err.Error()
	}
	return fmt.Sprintf("%-10s attempts=%d %6v  %s", r.Name, r.Attempts, r.Elapsed.Round(time.Millisecond), status)
}

type node struct {
	Job
	waiting    int
	dependents []*node
	settled    bool
}

func buildGraph(jobs []Job) (map[string]*node, error) {
	graph := make(map[string]*node, len(jobs))
	for _, job := range jobs {
		if _, ok := graph[job.Name]; ok {
			return nil, fmt.Errorf("duplicate job %q", job.Name)
		}
		graph[job.Name] = &node{Job: job, waiting: len(job.Needs)}
	}

	linked := make(map[string]bool)
	var link func(n *node, path []string) error
	link = func(n *node, path []string) error {
		if slices.Contains(path, n.Name) {
			return fmt.Errorf("cycle: %s -> %s", strings.Join(path, " -> "), n.Name)
		}
		if linked[n.Name] {
			return nil
		}
		linked[n.Name] = true
		for _, name := range n.Needs {
			parent, ok := graph[name]
			if !ok {
				return fmt.Errorf("job %q needs unknown job %q", n.Name, name)
			}
			parent.dependents = append(parent.dependents, n)
			if err := link(parent, append(path, n.Name)); err != nil {
				return err
			}
		}
		return nil
	}
	for _, job := range jobs {
		if err := link(graph[job.Name], nil); err != nil {
			return nil, err
		}
	}
	return graph, nil
}

type Scheduler struct {
	Workers int
	Backoff time.Duration
}

// Run returns one result for each job, in order of completion.
func (s Scheduler) Run(ctx context.Context, jobs []Job) ([]Result, error) {
	graph, err := buildGraph(jobs)
	if err != nil {
		return nil, err
	}

	// Only this goroutine touches the graph, and the buffer means it never blocks on a send.
	ready := make(chan Job, len(jobs))
	done := make(chan Result)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer close(ready)
	for range max(s.Workers, 1) {
		wg.Add(1)
		go func() {
			defer wg.Done()
			for job := range ready {
				done <- s.execute(ctx, job)
			}
		}()
	}

	results := make([]Result, 0, len(jobs))
	var settle func(Result)
	settle = func(result Result) {
		n := graph[result.Name]
		n.settled = true
		results = append(results, result)
		for _, next := range n.dependents {
			next.waiting--
			switch {
			case next.settled:
			case result.Err != nil:
				settle(Result{Name: next.Name, Err: fmt.Errorf("%w: needs %s", ErrSkipped, n.Name)})
			case next.waiting == 0:
				ready <- next.Job
			}
		}
	}
	for _, job := range jobs {
		if len(job.Needs) == 0 {
			ready <- job
		}
	}
	for len(results) < len(jobs) {
		settle(<-done)
	}
	return results, ctx.Err()
}

func (s Scheduler) execute(ctx context.Context, job Job) Result {
	result := Result{Name: job.Name}
	start := time.Now()
	for delay := s.Backoff; ctx.Err() == nil; delay *= 2 {
		result.Attempts++
		result.Err = attempt(ctx, job)
		if result.Err == nil || errors.Is(result.Err, ErrPermanent) || result.Attempts > job.Retries {
			break
		}
		slog.Warn("retrying", "job", job.Name, "attempt", result.Attempts, "err", result.Err)
		if err := sleep(ctx, delay+rand.N(delay+1)); err != nil {
			result.Err = errors.Join(result.Err, err)
		}
	}
	if result.Attempts == 0 {
		result.Err = ctx.Err()
	}
	result.Elapsed = time.Since(start)
	return result
}

func attempt(ctx context.Context, job Job) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: panic: %v", ErrPermanent, p)
		}
	}()
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, job.Timeout)
		defer cancel()
	}
	return job.Run(ctx)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func summarise(results []Result) string {
	var succeeded, skipped, failed int
	var busy time.Duration
	for _, result := range results {
		busy += result.Elapsed
		switch {
		case result.Err == nil:
			succeeded++
		case errors.Is(result.Err, ErrSkipped):
			skipped++
		default:
			failed++
		}
	}
	return fmt.Sprintf("%d succeeded, %d failed, %d skipped; %v of work",
		succeeded, failed, skipped, busy.Round(time.Millisecond))
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	takes := func(d time.Duration) func(context.Context) error {
		return func(ctx context.Context) error { return sleep(ctx, d) }
	}
	pushes := 0
	push := func(context.Context) error {
		if pushes++; pushes < 3 {
			return errors.New("registry unavailable")
		}
		return nil
	}
	jobs := []Job{
		{Name: "build", Run: takes(30 * time.Millisecond)},
		{Name: "push", Needs: []string{"build"}, Retries: 3, Run: push},
		{Name: "migrate", Retries: 1, Timeout: 20 * time.Millisecond, Run: takes(time.Minute)},
		{Name: "deploy", Needs: []string{"push", "migrate"}, Run: takes(time.Second)},
	}

	results, err := Scheduler{Workers: 2, Backoff: 10 * time.Millisecond}.Run(ctx, jobs)
	for _, result := range results {
		fmt.Println(result)
	}
	fmt.Println(summarise(results))
	if err != nil {
		slog.Error("run aborted", "err", err)
		os.Exit(1)
	}
}
