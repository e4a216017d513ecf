import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;

/** Dense linear algebra and clustering for small problems. */
public final class Numerics {
    private static final double TOLERANCE = 1e-12;

    private Numerics() {}

    @FunctionalInterface
    public interface Entry {
        double at(int row, int column);
    }

    /** An immutable matrix in row-major order. */
    public static final class Matrix {
        private final int rows;
        private final int columns;
        private final double[] values;

        public Matrix(int rows, int columns, Entry entry) {
            require(rows > 0 && columns > 0, "dimensions must be positive");
            this.rows = rows;
            this.columns = columns;
            this.values = new double[Math.multiplyExact(rows, columns)];
            Arrays.setAll(values, index -> entry.at(index / columns, index % columns));
        }

        public static Matrix of(double[][] data) {
            return new Matrix(data.length, data[0].length, (i, j) -> data[i][j]);
        }

        public double get(int row, int column) {
            Objects.checkIndex(row, rows);
            Objects.checkIndex(column, columns);
            return values[row * columns + column];
        }

        public double[] row(int index) {
            return Arrays.copyOfRange(values, index * columns, (index + 1) * columns);
        }

        public Matrix transpose() {
            return new Matrix(columns, rows, (i, j) -> get(j, i));
        }

        public Matrix times(Matrix other) {
            require(columns == other.rows, "inner dimensions differ");
            return new Matrix(rows, other.columns, (i, j) ->
                    IntStream.range(0, columns).mapToDouble(k -> get(i, k) * other.get(k, j)).sum());
        }

        double[][] toArray() {
            return IntStream.range(0, rows).mapToObj(this::row).toArray(double[][]::new);
        }

        @Override
        public String toString() {
            var text = new StringBuilder();
            for (double[] row : toArray()) {
                for (double value : row) {
                    text.append(String.format("%9.3f", value));
                }
                text.append(System.lineSeparator());
            }
            return text.toString();
        }
    }

    /** Gaussian elimination with partial pivoting, reusable across right-hand sides. */
    public static final class LuDecomposition {
        private final double[][] factors;
        private final int[] order;
        private int sign = 1;

        public LuDecomposition(Matrix matrix) {
            require(matrix.rows == matrix.columns, "the matrix must be square");
            int size = matrix.rows;
            factors = matrix.toArray();
            order = IntStream.range(0, size).toArray();
            for (int k = 0; k < size; k++) {
                pivot(k);
                for (int i = k + 1; i < size; i++) {
                    factors[i][k] /= factors[k][k];
                    for (int j = k + 1; j < size; j++) {
                        factors[i][j] -= factors[i][k] * factors[k][j];
                    }
                }
            }
        }

        private void pivot(int column) {
            int best = column;
            for (int i = column + 1; i < factors.length; i++) {
                if (Math.abs(factors[i][column]) > Math.abs(factors[best][column])) {
                    best = i;
                }
            }
            if (Math.abs(factors[best][column]) < TOLERANCE) {
                throw new ArithmeticException("the matrix is singular");
            }
            double[] row = factors[best];
            factors[best] = factors[column];
            factors[column] = row;
            int source = order[best];
            order[best] = order[column];
            order[column] = source;
            if (best != column) {
                sign = -sign;
            }
        }

        public double determinant() {
            return IntStream.range(0, order.length)
                    .mapToDouble(i -> factors[i][i])
                    .reduce(sign, (product, pivot) -> product * pivot);
        }

        public Matrix solve(Matrix rhs) {
            int size = order.length;
            require(rhs.rows == size, "the right-hand side has the wrong height");
            double[][] solutions = new Matrix(rhs.columns, size, (j, i) -> rhs.get(order[i], j)).toArray();
            for (double[] x : solutions) {
                for (int i = 1; i < size; i++) {
                    for (int j = 0; j < i; j++) {
                        x[i] -= factors[i][j] * x[j];
                    }
                }
                for (int i = size - 1; i >= 0; i--) {
                    for (int j = i + 1; j < size; j++) {
                        x[i] -= factors[i][j] * x[j];
                    }
                    x[i] /= factors[i][i];
                }
            }
            return Matrix.of(solutions).transpose();
        }
    }

    /** Solves the normal equations, which suits well-conditioned designs only. */
    public static Matrix leastSquares(Matrix design, Matrix observed) {
        require(design.rows >= design.columns, "more unknowns than observations");
        Matrix transposed = design.transpose();
        return new LuDecomposition(transposed.times(design)).solve(transposed.times(observed));
    }

    public static Matrix kMeans(Matrix data, int k, Random random) {
        require(k >= 1 && k <= data.rows, "k must be between one and the number of points");
        double[][] centres = random.ints(0, data.rows).distinct().limit(k)
                .mapToObj(data::row).toArray(double[][]::new);
        for (int round = 0; round < 100; round++) {
            List<List<double[]>> clusters = new ArrayList<>();
            for (int c = 0; c < k; c++) {
                clusters.add(new ArrayList<>());
            }
            for (double[] point : data.toArray()) {
                clusters.get(nearest(point, centres)).add(point);
            }
            boolean moved = false;
            for (int c = 0; c < k; c++) {
                List<double[]> members = clusters.get(c);
                double[] previous = centres[c].clone();
                Arrays.setAll(centres[c], axis ->
                        members.stream().mapToDouble(p -> p[axis]).average().orElse(previous[axis]));
                moved |= !Arrays.equals(previous, centres[c]);
            }
            if (!moved) {
                break;
            }
        }
        return Matrix.of(centres);
    }

    private static int nearest(double[] point, double[][] centres) {
        int best = 0;
        double shortest = Double.POSITIVE_INFINITY;
        for (int c = 0; c < centres.length; c++) {
            double distance = 0;
            for (int axis = 0; axis < point.length; axis++) {
                distance += Math.pow(point[axis] - centres[c][axis], 2);
            }
            if (distance < shortest) {
                shortest = distance;
                best = c;
            }
        }
        return best;
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }

    public static void main(String[] args) {
        var random = new Random(42);
        Matrix system = Matrix.of(new double[][] {{1, 2}, {3, 4}});
        Matrix identity = new Matrix(2, 2, (i, j) -> i == j ? 1 : 0);
        var lu = new LuDecomposition(system);
        System.out.printf("Determinant %.3f, inverse:%n%s", lu.determinant(), lu.solve(identity));

        Matrix design = new Matrix(30, 2, (i, j) -> Math.pow(i, j));
        Matrix observed = new Matrix(30, 1, (i, j) -> 4 + 0.5 * i + random.nextGaussian(0, 0.1));
        System.out.printf("Intercept and slope:%n%s", leastSquares(design, observed).transpose());

        Matrix points = new Matrix(100, 2, (i, j) -> i % 2 * 8 + random.nextGaussian());
        System.out.printf("Centres:%n%s", kMeans(points, 2, random));
    }
}
