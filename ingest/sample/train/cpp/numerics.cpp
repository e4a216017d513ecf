// Dense linear algebra and clustering for small problems.

#include <algorithm>
#include <cmath>
#include <functional>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <random>
#include <ranges>
#include <span>
#include <stdexcept>
#include <vector>

namespace numerics {

using std::size_t;
using Vector = std::vector<double>;

inline constexpr double tolerance = 1e-12;

class Matrix {
public:
    Matrix(size_t rows, size_t cols) : rows_{rows}, cols_{cols}, data_(rows * cols) {}

    Matrix(std::initializer_list<std::initializer_list<double>> rows)
        : rows_{rows.size()}, cols_{rows_ ? rows.begin()->size() : 0} {
        for (const auto& row : rows) {
            if (row.size() != cols_) throw std::invalid_argument("rows differ in length");
            data_.insert(data_.end(), row);
        }
    }

    size_t rows() const noexcept { return rows_; }
    size_t cols() const noexcept { return cols_; }
    std::span<double> operator[](size_t i) { return {data_.data() + i * cols_, cols_}; }
    std::span<const double> operator[](size_t i) const { return {data_.data() + i * cols_, cols_}; }

    friend std::ostream& operator<<(std::ostream& out, const Matrix& m) {
        for (size_t i = 0; i < m.rows(); ++i) {
            for (const double value : m[i]) out << std::setw(9) << value;
            out << '\n';
        }
        return out;
    }

private:
    size_t rows_, cols_;
    Vector data_;
};

// Solves against the upper triangle of u.
Vector back_substitute(const Matrix& u, Vector x) {
    for (size_t i = x.size(); i-- > 0;) {
        if (std::abs(u[i][i]) < tolerance) throw std::domain_error("the matrix is rank deficient");
        for (size_t j = i + 1; j < x.size(); ++j) x[i] -= u[i][j] * x[j];
        x[i] /= u[i][i];
    }
    return x;
}

class Lu {
public:
    explicit Lu(Matrix a) : lu_{std::move(a)}, order_(lu_.rows()) {
        const size_t n = lu_.rows();
        if (n != lu_.cols()) throw std::invalid_argument("the matrix must be square");
        std::iota(order_.begin(), order_.end(), size_t{0});
        for (size_t k = 0; k < n; ++k) {
            const auto magnitude = [&](size_t i) { return std::abs(lu_[i][k]); };
            const size_t pivot = std::ranges::max(std::views::iota(k, n), {}, magnitude);
            if (magnitude(pivot) < tolerance) throw std::domain_error("the matrix is singular");
            if (pivot != k) {
                std::ranges::swap_ranges(lu_[k], lu_[pivot]);
                std::swap(order_[k], order_[pivot]);
                sign_ = -sign_;
            }
            for (size_t i = k + 1; i < n; ++i) {
                const double factor = lu_[i][k] /= lu_[k][k];
                for (size_t j = k + 1; j < n; ++j) lu_[i][j] -= factor * lu_[k][j];
            }
        }
    }

    [[nodiscard]] double determinant() const noexcept {
        double product = sign_;
        for (size_t i = 0; i < lu_.rows(); ++i) product *= lu_[i][i];
        return product;
    }

    [[nodiscard]] Vector solve(const Vector& b) const {
        if (b.size() != order_.size()) throw std::invalid_argument("sizes do not match");
        Vector y;
        for (size_t i = 0; i < b.size(); ++i) {
            y.push_back(b[order_[i]] - std::inner_product(y.begin(), y.end(), lu_[i].begin(), 0.0));
        }
        return back_substitute(lu_, std::move(y));
    }

private:
    Matrix lu_;
    std::vector<size_t> order_;
    int sign_ = 1;
};

// Givens rotations triangularise a without squaring its condition number.
Vector least_squares(Matrix a, Vector b) {
    if (a.rows() != b.size() || a.rows() < a.cols()) throw std::invalid_argument("bad dimensions");
    for (size_t k = 0; k < a.cols(); ++k) {
        for (size_t i = k + 1; i < a.rows(); ++i) {
            const double radius = std::hypot(a[k][k], a[i][k]);
            if (radius == 0) continue;
            const auto rotate = [c = a[k][k] / radius, s = a[i][k] / radius](double& x, double& y) {
                const double top = c * x + s * y;
                y = c * y - s * x;
                x = top;
            };
            for (size_t j = k; j < a.cols(); ++j) rotate(a[k][j], a[i][j]);
            rotate(b[k], b[i]);
        }
    }
    b.resize(a.cols());
    return back_substitute(a, std::move(b));
}

size_t nearest(const Matrix& centres, std::span<const double> point) {
    return std::ranges::min(std::views::iota(size_t{0}, centres.rows()), {}, [&](size_t c) {
        return std::transform_reduce(point.begin(), point.end(), centres[c].begin(), 0.0, std::plus{},
                                     [](double x, double y) { return (x - y) * (x - y); });
    });
}

// Lloyd's algorithm; a centre that loses all its points stays where it was.
Matrix k_means(const Matrix& points, Matrix centres, int max_rounds = 100) {
    if (centres.rows() == 0 || centres.cols() != points.cols()) throw std::invalid_argument("bad centres");
    std::vector<size_t> labels(points.rows(), centres.rows());
    for (bool changed = true; changed && max_rounds-- > 0;) {
        changed = false;
        Matrix sums(centres.rows(), centres.cols());
        Vector counts(centres.rows());
        for (size_t i = 0; i < points.rows(); ++i) {
            const size_t c = nearest(centres, points[i]);
            changed |= labels[i] != c;
            labels[i] = c;
            ++counts[c];
            std::ranges::transform(sums[c], points[i], sums[c].begin(), std::plus{});
        }
        for (size_t c = 0; c < centres.rows(); ++c) {
            if (counts[c] == 0) continue;
            std::ranges::transform(sums[c], centres[c].begin(), [&](double sum) { return sum / counts[c]; });
        }
    }
    return centres;
}

}  // namespace numerics

int main() {
    using namespace numerics;
    std::mt19937 engine{11};
    std::normal_distribution noise{0.0, 0.1};
    std::cout << std::fixed << std::setprecision(3);

    const Lu circuit{Matrix{{1, 4}, {5, -2}}};
    std::cout << "determinant: " << circuit.determinant() << "\ncurrents:";
    for (const double x : circuit.solve({9, 1})) std::cout << ' ' << x;

    Matrix design(60, 2), points(60, 2);
    Vector signal;
    for (size_t i = 0; i < design.rows(); ++i) {
        design[i][0] = std::sin(0.2 * i);
        design[i][1] = std::cos(0.2 * i);
        signal.push_back(3 * design[i][0] - design[i][1] + noise(engine));
        std::ranges::generate(points[i], [&] { return i % 2 * 5 + noise(engine); });
    }
    std::cout << "\namplitudes:";
    for (const double x : least_squares(design, signal)) std::cout << ' ' << x;
    std::cout << "\ncentres:\n" << k_means(points, {{1, 2}, {3, 3}});
}
