"""An append-only warehouse ledger that holds stock for orders until they ship."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from enum import StrEnum, auto
from itertools import count

HOLD_PERIOD = timedelta(days=3)


class LedgerError(Exception):
    """The requested operation would leave the ledger inconsistent."""


class ShortageError(LedgerError):
    def __init__(self, missing: Counter[str]) -> None:
        details = ", ".join(f"{units} of {sku}" for sku, units in sorted(missing.items()))
        super().__init__(f"short by {details}")
        self.missing = missing


class Status(StrEnum):
    RESERVED = auto()
    SHIPPED = auto()
    CANCELLED = auto()
    EXPIRED = auto()


@dataclass(frozen=True, slots=True)
class Product:
    sku: str
    name: str
    unit_cost: Decimal
    reorder_point: int = 0


@dataclass(frozen=True, slots=True)
class Movement:
    day: date
    sku: str
    change: int
    reference: str


@dataclass(slots=True)
class Order:
    number: int
    customer: str
    expires: date
    lines: Counter[str] = field(default_factory=Counter)
    status: Status = Status.RESERVED


class Ledger:
    def __init__(self, products: Iterable[Product]) -> None:
        self.catalog = {product.sku: product for product in products}
        self.movements: list[Movement] = []
        self.orders: dict[int, Order] = {}
        self.on_hand: Counter[str] = Counter()
        self._numbers = count(1001)

    @property
    def reserved(self) -> Counter[str]:
        return sum((order.lines for order in self.open_orders()), Counter())

    @property
    def available(self) -> Counter[str]:
        return self.on_hand - self.reserved

    def open_orders(self) -> list[Order]:
        return [order for order in self.orders.values() if order.status is Status.RESERVED]

    def receive(self, day: date, sku: str, units: int, delivery: str) -> None:
        self._validate(sku, units)
        self._post(Movement(day, sku, units, delivery))

    def reserve(self, day: date, customer: str, lines: dict[str, int]) -> Order:
        """Hold every line of the order, or none of them."""
        if not lines:
            raise LedgerError("an order needs at least one line")
        for sku, units in lines.items():
            self._validate(sku, units)
        wanted = Counter(lines)
        if missing := wanted - self.available:
            raise ShortageError(missing)
        order = Order(next(self._numbers), customer, day + HOLD_PERIOD, wanted)
        self.orders[order.number] = order
        return order

    def ship(self, day: date, number: int) -> None:
        order = self._close(number, Status.SHIPPED)
        for sku, units in order.lines.items():
            self._post(Movement(day, sku, -units, f"order {number}"))

    def cancel(self, number: int) -> None:
        self._close(number, Status.CANCELLED)

    def expire(self, today: date) -> list[Order]:
        overdue = [order for order in self.open_orders() if order.expires < today]
        for order in overdue:
            order.status = Status.EXPIRED
        return overdue

    def record_count(self, day: date, sku: str, counted: int) -> None:
        """Reconcile the books with what was found on the shelf."""
        self._validate(sku, counted, minimum=0)
        if counted < self.reserved[sku]:
            raise LedgerError(f"cancel orders for {sku} before writing it down to {counted}")
        if difference := counted - self.on_hand[sku]:
            self._post(Movement(day, sku, difference, "cycle count"))

    def history(self, sku: str) -> Iterator[tuple[Movement, int]]:
        balance = 0
        for movement in self.movements:
            if movement.sku == sku:
                balance += movement.change
                yield movement, balance

    def _validate(self, sku: str, units: int, minimum: int = 1) -> None:
        if sku not in self.catalog:
            raise LedgerError(f"unknown product {sku!r}")
        if units < minimum:
            raise LedgerError(f"quantity of {sku} must be at least {minimum}, got {units}")

    def _post(self, movement: Movement) -> None:
        self.movements.append(movement)
        self.on_hand[movement.sku] += movement.change

    def _close(self, number: int, status: Status) -> Order:
        try:
            order = self.orders[number]
        except KeyError:
            raise LedgerError(f"no order numbered {number}") from None
        if order.status is not Status.RESERVED:
            raise LedgerError(f"order {number} is already {order.status}")
        order.status = status
        return order


def stock_report(ledger: Ledger) -> Iterator[str]:
    header = f"{'SKU':<8}{'Product':<20}{'On hand':>8}{'Free':>8}{'Value':>12}"
    yield header
    yield "-" * len(header)
    available = ledger.available
    total = Decimal()
    for sku, product in sorted(ledger.catalog.items()):
        units = ledger.on_hand[sku]
        value = product.unit_cost * units
        total += value
        flag = "  reorder" if available[sku] <= product.reorder_point else ""
        yield f"{sku:<8}{product.name:<20}{units:>8}{available[sku]:>8}{value:>12,.2f}{flag}"
    yield f"{'Total':<44}{total:>12,.2f}"
    yield ""
    for order in ledger.orders.values():
        yield f"#{order.number} {order.customer:<20}{order.lines.total():>4} units  {order.status}"


def purchase_plan(ledger: Ledger, since: date) -> dict[str, int]:
    """Suggest buying enough to clear the reorder point and repeat recent demand."""
    demand: Counter[str] = Counter()
    for movement in ledger.movements:
        if movement.day >= since and movement.change < 0:
            demand[movement.sku] -= movement.change
    available = ledger.available
    return {
        sku: product.reorder_point + demand[sku] - available[sku]
        for sku, product in ledger.catalog.items()
        if available[sku] < product.reorder_point
    }


def main() -> None:
    ledger = Ledger(
        [
            Product("BOLT", "Hex bolt, zinc", Decimal("0.18"), reorder_point=200),
            Product("HINGE", "Brass hinge", Decimal("3.40"), reorder_point=25),
            Product("GLUE", "Wood glue", Decimal("5.95")),
        ]
    )
    monday = date(2024, 3, 4)
    friday = monday + timedelta(days=4)
    for sku, units in {"BOLT": 900, "HINGE": 60, "GLUE": 12}.items():
        ledger.receive(monday, sku, units, "opening delivery")

    joinery = ledger.reserve(monday, "Alder Joinery", {"BOLT": 250, "HINGE": 40})
    ledger.reserve(monday, "Marsh Boats", {"GLUE": 8})
    try:
        ledger.reserve(monday, "Quay Theatre", {"HINGE": 30, "GLUE": 5})
    except ShortageError as error:
        print(f"Order refused: {error}")

    ledger.ship(monday + timedelta(days=1), joinery.number)
    for order in ledger.expire(friday):
        print(f"Released the hold for {order.customer}")
    ledger.record_count(friday, "BOLT", 644)

    print(*stock_report(ledger), sep="\n")
    for sku, units in purchase_plan(ledger, since=monday).items():
        product = ledger.catalog[sku]
        print(f"Buy {units} x {product.name} for {product.unit_cost * units:,.2f}")
    for movement, balance in ledger.history("BOLT"):
        print(f"{movement.day:%d %b} {movement.change:>+6} {balance:>6}  {movement.reference}")


if __name__ == "__main__":
    main()
