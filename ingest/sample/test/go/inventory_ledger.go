// Command inventory_ledger reserves warehouse stock for concurrent orders and reports on it.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"sync"
	"text/tabwriter"
)

var (
	ErrUnknownSKU = errors.New("unknown product")
	ErrQuantity   = errors.New("quantity must be positive")
	ErrNotOpen    = errors.New("order is not open")
)

// ShortageError reports a line that cannot be met from unreserved stock.
type ShortageError struct {
	SKU          string
	Wanted, Free int
}

func (e *ShortageError) Error() string {
	return fmt.Sprintf("wanted %d of %s, only %d free", e.Wanted, e.SKU, e.Free)
}

type Cents int64

func (c Cents) String() string { return fmt.Sprintf("%d.%02d", c/100, c%100) }

type Status string

const (
	Reserved  Status = "reserved"
	Shipped   Status = "shipped"
	Cancelled Status = "cancelled"
)

type Product struct {
	SKU, Name    string
	UnitCost     Cents
	ReorderPoint int
}

type item struct {
	Product
	onHand, held int
}

func (it *item) free() int { return it.onHand - it.held }

type order struct {
	customer string
	lines    map[string]int
	status   Status
}

type entry struct {
	sku, memo string
	change    int
}

// Ledger is safe for concurrent use.
type Ledger struct {
	mu      sync.RWMutex
	items   map[string]*item
	orders  []order
	journal []entry
}

func NewLedger(products ...Product) *Ledger {
	l := &Ledger{items: make(map[string]*item, len(products))}
	for _, p := range products {
		l.items[p.SKU] = &item{Product: p}
	}
	return l
}

func (l *Ledger) lookup(sku string, units int) (*item, error) {
	it, ok := l.items[sku]
	switch {
	case !ok:
		return nil, fmt.Errorf("%q: %w", sku, ErrUnknownSKU)
	case units <= 0:
		return nil, fmt.Errorf("%d of %s: %w", units, sku, ErrQuantity)
	}
	return it, nil
}

func (l *Ledger) post(it *item, change int, memo string) {
	it.onHand += change
	l.journal = append(l.journal, entry{sku: it.SKU, memo: memo, change: change})
}

func (l *Ledger) Receive(sku string, units int, supplier string) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	it, err := l.lookup(sku, units)
	if err != nil {
		return fmt.Errorf("receive: %w", err)
	}
	l.post(it, units, "from "+supplier)
	return nil
}

// Reserve holds every line or none, and returns the new order's number.
func (l *Ledger) Reserve(customer string, lines map[string]int) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	var problems []error
	for _, sku := range slices.Sorted(maps.Keys(lines)) {
		it, err := l.lookup(sku, lines[sku])
		if err != nil {
			problems = append(problems, err)
		} else if it.free() < lines[sku] {
			problems = append(problems, &ShortageError{SKU: sku, Wanted: lines[sku], Free: it.free()})
		}
	}
	if err := errors.Join(problems...); err != nil {
		return 0, fmt.Errorf("reserve for %s: %w", customer, err)
	}
	for sku, units := range lines {
		l.items[sku].held += units
	}
	l.orders = append(l.orders, order{customer, maps.Clone(lines), Reserved})
	return len(l.orders), nil
}

func (l *Ledger) Ship(number int) error   { return l.settle(number, Shipped) }
func (l *Ledger) Cancel(number int) error { return l.settle(number, Cancelled) }

func (l *Ledger) settle(number int, outcome Status) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	if number < 1 || number > len(l.orders) || l.orders[number-1].status != Reserved {
		return fmt.Errorf("order %d: %w", number, ErrNotOpen)
	}
	o := &l.orders[number-1]
	o.status = outcome
	for _, sku := range slices.Sorted(maps.Keys(o.lines)) {
		it := l.items[sku]
		it.held -= o.lines[sku]
		if outcome == Shipped {
			l.post(it, -o.lines[sku], "to "+o.customer)
		}
	}
	return nil
}

func (l *Ledger) WriteReport(w io.Writer) error {
	l.mu.RLock()
	defer l.mu.RUnlock()

	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(tw, "PRODUCT\tON HAND\tHELD\tVALUE\tNOTE")
	var total Cents
	for _, sku := range slices.Sorted(maps.Keys(l.items)) {
		it := l.items[sku]
		value := it.UnitCost * Cents(it.onHand)
		total += value
		var note string
		if it.free() <= it.ReorderPoint {
			note = "reorder"
		}
		fmt.Fprintf(tw, "%s\t%d\t%d\t%v\t%s\n", it.Name, it.onHand, it.held, value, note)
	}
	fmt.Fprintf(tw, "Total\t\t\t%v\n\n", total)
	for i, o := range l.orders {
		fmt.Fprintf(tw, "#%d\t%s\t%s\n", i+1, o.customer, o.status)
	}
	fmt.Fprintln(tw)
	for _, e := range l.journal {
		fmt.Fprintf(tw, "%s\t%+d\t%s\n", e.sku, e.change, e.memo)
	}
	return tw.Flush()
}

func run() error {
	ledger := NewLedger(
		Product{SKU: "beans", Name: "Espresso beans", UnitCost: 1480, ReorderPoint: 15},
		Product{SKU: "cups", Name: "Paper cups", UnitCost: 6, ReorderPoint: 500},
	)
	if err := errors.Join(
		ledger.Receive("beans", 50, "Roastery"),
		ledger.Receive("cups", 2000, "Paper Mill"),
	); err != nil {
		return err
	}

	// Three cafes race for stock that can supply only two of them.
	cafes := []string{"Station Cafe", "Park Kiosk", "Night Owl"}
	results := make(chan error, len(cafes))
	for _, cafe := range cafes {
		go func() {
			number, err := ledger.Reserve(cafe, map[string]int{"beans": 20, "cups": 300})
			if err == nil {
				err = ledger.Ship(number)
			}
			results <- err
		}()
	}
	for range cafes {
		var shortage *ShortageError
		if err := <-results; errors.As(err, &shortage) {
			fmt.Println("refused:", err)
		} else if err != nil {
			return err
		}
	}
	return ledger.WriteReport(os.Stdout)
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
