"""Dense linear algebra and clustering for small problems, without dependencies."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

Vector = Sequence[float]

TOLERANCE = 1e-12


class SingularMatrixError(ArithmeticError):
    """The system has no unique solution."""


def dot(left: Iterable[float], right: Iterable[float]) -> float:
    return math.fsum(a * b for a, b in zip(left, right, strict=True))


class Matrix:
    """An immutable matrix, stored by rows."""

    __slots__ = ("_rows",)

    def __init__(self, rows: Iterable[Iterable[float]]) -> None:
        self._rows = tuple(tuple(map(float, row)) for row in rows)
        if len({len(row) for row in self._rows}) != 1:
            raise ValueError("a matrix needs one or more rows of equal length")

    @classmethod
    def identity(cls, size: int) -> Self:
        return cls([i == j for j in range(size)] for i in range(size))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._rows), len(self._rows[0])

    def transpose(self) -> Matrix:
        return Matrix(zip(*self._rows, strict=True))

    def norm(self) -> float:
        """The largest absolute row sum."""
        return max(math.fsum(map(abs, row)) for row in self)

    def __iter__(self) -> Iterator[Vector]:
        return iter(self._rows)

    def __matmul__(self, other: Matrix) -> Matrix:
        if self.shape[1] != other.shape[0]:
            raise ValueError(f"cannot multiply {self.shape} by {other.shape}")
        columns = other.transpose()
        return Matrix([dot(row, column) for column in columns] for row in self)

    def __format__(self, spec: str) -> str:
        return "\n".join(" ".join(format(value, spec) for value in row) for row in self)


def back_substitute(upper: Sequence[Vector], rhs: Vector) -> list[float]:
    solution = list(rhs)
    for i in reversed(range(len(solution))):
        known = dot(upper[i][i + 1 :], solution[i + 1 :])
        solution[i] = (solution[i] - known) / upper[i][i]
    return solution


@dataclass(frozen=True)
class LU:
    """Both triangular factors packed together, with the row order after pivoting."""

    factors: list[list[float]]
    order: list[int]
    sign: int

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        size, columns = matrix.shape
        if size != columns:
            raise ValueError("only a square matrix can be factorised")
        rows = [list(row) for row in matrix]
        order, sign = list(range(size)), 1
        for k in range(size):
            magnitude, pivot = max((abs(rows[i][k]), i) for i in range(k, size))
            if magnitude < TOLERANCE:
                raise SingularMatrixError(f"no pivot in column {k}")
            if pivot != k:
                rows[k], rows[pivot] = rows[pivot], rows[k]
                order[k], order[pivot] = order[pivot], order[k]
                sign = -sign
            for row in rows[k + 1 :]:
                row[k] /= rows[k][k]
                for j in range(k + 1, size):
                    row[j] -= row[k] * rows[k][j]
        return cls(rows, order, sign)

    def determinant(self) -> float:
        return self.sign * math.prod(row[i] for i, row in enumerate(self.factors))

    def solve(self, rhs: Vector) -> list[float]:
        if len(rhs) != len(self.order):
            raise ValueError("the right-hand side has the wrong length")
        partial: list[float] = []
        for row, source in zip(self.factors, self.order, strict=True):
            partial.append(rhs[source] - dot(row[: len(partial)], partial))
        return back_substitute(self.factors, partial)

    def inverse(self) -> Matrix:
        return Matrix(map(self.solve, Matrix.identity(len(self.order)))).transpose()


def condition_number(matrix: Matrix) -> float:
    try:
        return matrix.norm() * LU.of(matrix).inverse().norm()
    except SingularMatrixError:
        return math.inf


def least_squares(design: Matrix, observed: Vector) -> list[float]:
    """Minimise the residual by modified Gram-Schmidt, which avoids the normal equations."""
    basis: list[Vector] = []

    def project(vector: Vector) -> tuple[list[float], Vector]:
        weights = []
        for axis in basis:
            weights.append(weight := dot(axis, vector))
            vector = [v - weight * a for v, a in zip(vector, axis, strict=True)]
        return weights, vector

    triangle = []
    for column in design.transpose():
        weights, remainder = project(column)
        length = math.hypot(*remainder)
        if length < TOLERANCE:
            raise SingularMatrixError("the columns are linearly dependent")
        basis.append([value / length for value in remainder])
        triangle.append([*weights, length] + [0.0] * (design.shape[1] - len(basis)))
    return back_substitute(list(Matrix(triangle).transpose()), project(observed)[0])


def r_squared(design: Matrix, observed: Vector, coefficients: Vector) -> float:
    """The share of the variance in `observed` that the fit explains."""
    mean = fmean(observed)
    total = math.fsum((value - mean) ** 2 for value in observed)
    if total == 0:
        raise ValueError("constant observations have no variance to explain")
    predicted = [dot(row, coefficients) for row in design]
    return 1 - math.dist(predicted, observed) ** 2 / total


class Clustering(NamedTuple):
    centres: Matrix
    labels: list[int]
    inertia: float


def nearest(point: Vector, centres: Sequence[Vector]) -> tuple[float, int]:
    return min((math.dist(point, centre) ** 2, i) for i, centre in enumerate(centres))


def k_means(data: Matrix, k: int, rng: random.Random, max_rounds: int = 100) -> Clustering:
    """Lloyd's algorithm from k-means++ starting points."""
    points = list(data)
    if not 1 <= k <= len(set(points)):
        raise ValueError(f"cannot form {k} clusters from these points")
    centres = [rng.choice(points)]
    while len(centres) < k:
        centres += rng.choices(points, [nearest(point, centres)[0] for point in points])

    labels: list[int] = []
    for _ in range(max_rounds):
        previous, labels = labels, [nearest(point, centres)[1] for point in points]
        if labels == previous:
            break
        for cluster in set(labels):
            members = Matrix(p for p, label in zip(points, labels, strict=True) if label == cluster)
            centres[cluster] = [fmean(axis) for axis in members.transpose()]
    inertia = sum(nearest(point, centres)[0] for point in points)
    return Clustering(Matrix(centres), labels, inertia)


def main() -> None:
    rng = random.Random(7)
    system = Matrix([[2, 1, -1], [-3, -1, 2], [-2, 1, 2]])
    lu = LU.of(system)
    print(f"solution {Matrix([lu.solve([8, -11, -3])]):.3f}, determinant {lu.determinant():.3f}")
    print(f"{system @ lu.inverse():z6.2f}")
    print(f"condition number {condition_number(system):.1f}")

    times = [step / 10 for step in range(40)]
    heights = [2 + 20 * t - 4.9 * t**2 + rng.gauss(0, 0.05) for t in times]
    design = Matrix([1, t, t**2] for t in times)
    fit = least_squares(design, heights)
    print(f"trajectory {Matrix([fit]):.2f}, explaining {r_squared(design, heights, fit):.3%}")

    towns = [(0, 0), (6, 1), (3, 7)]
    homes = Matrix([rng.gauss(axis, 0.5) for axis in town] for town in towns * 50)
    clusters = k_means(homes, len(towns), rng)
    print(f"{clusters.centres:6.2f}\ninertia {clusters.inertia:.1f}")


if __name__ == "__main__":
    main()
