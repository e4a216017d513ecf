import java.math.BigDecimal;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Tracks warehouse stock as a journal of movements, with time-limited holds for orders. */
public final class InventoryLedger {
    private static final Duration HOLD_PERIOD = Duration.ofHours(48);

    public enum Reason { RECEIPT, SHIPMENT, WRITE_OFF }

    public enum Status { RESERVED, SHIPPED, CANCELLED, EXPIRED }

    public record Product(String sku, String name, BigDecimal unitCost, int reorderPoint) {
        public Product {
            Objects.requireNonNull(sku, "sku");
            if (unitCost.signum() < 0) {
                throw new IllegalArgumentException("Negative cost for " + sku);
            }
        }
    }

    public record Line(String sku, int quantity) {
        public Line {
            if (quantity <= 0) {
                throw new IllegalArgumentException("Quantity must be positive: " + quantity);
            }
        }
    }

    public record Movement(Instant at, String sku, int change, Reason reason) {}

    public record Order(long id, String customer, Map<String, Integer> lines, Instant expiresAt,
            Status status) {
        Order withStatus(Status next) {
            return new Order(id, customer, lines, expiresAt, next);
        }
    }

    public static final class InsufficientStockException extends Exception {
        private static final long serialVersionUID = 1L;

        InsufficientStockException(String sku, int wanted, int available) {
            super("Wanted %d of %s but only %d available".formatted(wanted, sku, available));
        }
    }

    private static final class Stock {
        final Product product;
        int onHand;
        int reserved;

        Stock(Product product) {
            this.product = product;
        }

        int available() {
            return onHand - reserved;
        }

        BigDecimal value() {
            return product.unitCost().multiply(BigDecimal.valueOf(onHand));
        }
    }

    private final Map<String, Stock> stocks = new TreeMap<>();
    private final Map<Long, Order> orders = new LinkedHashMap<>();
    private final List<Movement> journal = new ArrayList<>();
    private final Clock clock;
    private long nextOrderId = 5001;

    public InventoryLedger(Collection<Product> catalog, Clock clock) {
        this.clock = Objects.requireNonNull(clock, "clock");
        catalog.forEach(product -> stocks.put(product.sku(), new Stock(product)));
    }

    public synchronized void receive(Line line) {
        post(line.sku(), line.quantity(), Reason.RECEIPT);
    }

    public synchronized void writeOff(Line line) throws InsufficientStockException {
        requireAvailable(line.sku(), line.quantity());
        post(line.sku(), -line.quantity(), Reason.WRITE_OFF);
    }

    /**
     * Holds all of the requested lines, or none of them.
     *
     * @throws InsufficientStockException if any product is short
     */
    public synchronized Order reserve(String customer, List<Line> lines)
            throws InsufficientStockException {
        Map<String, Integer> wanted = lines.stream()
                .collect(Collectors.toUnmodifiableMap(Line::sku, Line::quantity, Integer::sum));
        for (var entry : wanted.entrySet()) {
            requireAvailable(entry.getKey(), entry.getValue());
        }
        wanted.forEach((sku, quantity) -> stockOf(sku).reserved += quantity);
        Instant expiresAt = clock.instant().plus(HOLD_PERIOD);
        var order = new Order(nextOrderId++, customer, wanted, expiresAt, Status.RESERVED);
        orders.put(order.id(), order);
        return order;
    }

    public synchronized void ship(long orderId) {
        close(orderId, Status.SHIPPED).lines()
                .forEach((sku, quantity) -> post(sku, -quantity, Reason.SHIPMENT));
    }

    public synchronized void cancel(long orderId) {
        close(orderId, Status.CANCELLED);
    }

    public synchronized int expireHolds() {
        Instant now = clock.instant();
        List<Order> overdue = orders.values().stream()
                .filter(order -> order.status() == Status.RESERVED)
                .filter(order -> order.expiresAt().isBefore(now))
                .toList();
        overdue.forEach(order -> close(order.id(), Status.EXPIRED));
        return overdue.size();
    }

    public synchronized List<Movement> history(String sku, Instant since) {
        return journal.stream()
                .filter(movement -> movement.sku().equals(sku) && !movement.at().isBefore(since))
                .toList();
    }

    public synchronized String report() {
        var out = new StringBuilder(
                "%-8s %-18s %7s %7s %10s%n".formatted("SKU", "Product", "Stock", "Held", "Value"));
        BigDecimal total = BigDecimal.ZERO;
        for (Stock stock : stocks.values()) {
            Product product = stock.product;
            String flag = stock.available() <= product.reorderPoint() ? "  reorder" : "";
            out.append("%-8s %-18s %7d %7d %,10.2f%s%n".formatted(
                    product.sku(), product.name(), stock.onHand, stock.reserved, stock.value(), flag));
            total = total.add(stock.value());
        }
        out.append("%-43s %,10.2f%n".formatted("Total", total));
        for (Order order : orders.values()) {
            out.append("Order %d for %s: %s%n".formatted(order.id(), order.customer(), order.status()));
        }
        Map<Reason, Integer> flows = journal.stream().collect(Collectors.groupingBy(
                Movement::reason, TreeMap::new, Collectors.summingInt(Movement::change)));
        return out.append("Net movements: ").append(flows).toString();
    }

    private Order close(long orderId, Status outcome) {
        Order order = orders.get(orderId);
        if (order == null || order.status() != Status.RESERVED) {
            throw new IllegalStateException("Order " + orderId + " is not open");
        }
        order.lines().forEach((sku, quantity) -> stockOf(sku).reserved -= quantity);
        return orders.compute(orderId, (id, open) -> open.withStatus(outcome));
    }

    private void requireAvailable(String sku, int quantity) throws InsufficientStockException {
        int available = stockOf(sku).available();
        if (available < quantity) {
            throw new InsufficientStockException(sku, quantity, available);
        }
    }

    private void post(String sku, int change, Reason reason) {
        stockOf(sku).onHand += change;
        journal.add(new Movement(clock.instant(), sku, change, reason));
    }

    private Stock stockOf(String sku) {
        Stock stock = stocks.get(sku);
        if (stock == null) {
            throw new NoSuchElementException("Unknown product " + sku);
        }
        return stock;
    }

    public static void main(String[] args) throws InsufficientStockException {
        var ledger = new InventoryLedger(List.of(
                new Product("LAMP", "Desk lamp", new BigDecimal("21.50"), 10),
                new Product("CHAIR", "Folding chair", new BigDecimal("34.00"), 5)),
                Clock.systemUTC());
        ledger.receive(new Line("LAMP", 40));
        ledger.receive(new Line("CHAIR", 18));
        ledger.writeOff(new Line("LAMP", 2));

        Order school = ledger.reserve("Hill School", List.of(new Line("CHAIR", 14)));
        ledger.reserve("Corner Studio", List.of(new Line("LAMP", 6), new Line("CHAIR", 1)));
        ledger.ship(school.id());
        try {
            ledger.reserve("Town Hall", List.of(new Line("CHAIR", 8)));
        } catch (InsufficientStockException e) {
            System.out.println("Refused: " + e.getMessage());
        }
        System.out.println(ledger.report());
    }
}
