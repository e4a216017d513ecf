// Numerics demonstrates dense linear algebra and clustering for small problems.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

const tolerance = 1e-12

var (
	ErrShape    = errors.New("numerics: dimensions do not match")
	ErrSingular = errors.New("numerics: matrix is singular")
)

// Matrix is a dense matrix in row-major order.
type Matrix struct {
	rows, cols int
	data       []float64
}

// NewMatrix fills a matrix by calling entry for each position.
func NewMatrix(rows, cols int, entry func(i, j int) float64) *Matrix {
	m := &Matrix{rows: rows, cols: cols, data: make([]float64, rows*cols)}
	for index := range m.data {
		m.data[index] = entry(index/cols, index%cols)
	}
	return m
}

func (m *Matrix) At(i, j int) float64 { return m.data[i*m.cols+j] }

// Row returns a view that shares the matrix's storage.
func (m *Matrix) Row(i int) []float64 { return m.data[i*m.cols : (i+1)*m.cols] }

func (m *Matrix) Transpose() *Matrix {
	return NewMatrix(m.cols, m.rows, func(i, j int) float64 { return m.At(j, i) })
}

func (m *Matrix) String() string {
	var b strings.Builder
	for i := range m.rows {
		fmt.Fprintf(&b, "%7.3f\n", m.Row(i))
	}
	return b.String()
}

func dot(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

func addScaled(dst []float64, scale float64, src []float64) {
	for i, v := range src {
		dst[i] += scale * v
	}
}

// LU holds both triangular factors of a matrix and its row order after pivoting.
type LU struct {
	rows  [][]float64
	order []int
}

func Factorize(a *Matrix) (*LU, error) {
	if a.rows != a.cols {
		return nil, ErrShape
	}
	n := a.rows
	rows, order := make([][]float64, n), make([]int, n)
	for i := range n {
		rows[i], order[i] = slices.Clone(a.Row(i)), i
	}
	for k := range n {
		pivot := k
		for i := k + 1; i < n; i++ {
			if math.Abs(rows[i][k]) > math.Abs(rows[pivot][k]) {
				pivot = i
			}
		}
		if math.Abs(rows[pivot][k]) < tolerance {
			return nil, fmt.Errorf("column %d: %w", k, ErrSingular)
		}
		rows[k], rows[pivot] = rows[pivot], rows[k]
		order[k], order[pivot] = order[pivot], order[k]
		for _, row := range rows[k+1:] {
			row[k] /= rows[k][k]
			addScaled(row[k+1:], -row[k], rows[k][k+1:])
		}
	}
	return &LU{rows: rows, order: order}, nil
}

func (lu *LU) Solve(b []float64) ([]float64, error) {
	if len(b) != len(lu.rows) {
		return nil, ErrShape
	}
	x := make([]float64, len(b))
	for i, row := range lu.rows {
		x[i] = b[lu.order[i]] - dot(row[:i], x)
	}
	for i, row := range slices.Backward(lu.rows) {
		x[i] = (x[i] - dot(row[i+1:], x[i+1:])) / row[i]
	}
	return x, nil
}

// LeastSquares solves the normal equations, so design should be well conditioned.
func LeastSquares(design *Matrix, observed []float64) ([]float64, error) {
	if design.rows != len(observed) {
		return nil, ErrShape
	}
	t := design.Transpose()
	gram := NewMatrix(t.rows, t.rows, func(i, j int) float64 { return dot(t.Row(i), t.Row(j)) })
	lu, err := Factorize(gram)
	if err != nil {
		return nil, fmt.Errorf("normal equations: %w", err)
	}
	moments := make([]float64, t.rows)
	for i := range moments {
		moments[i] = dot(t.Row(i), observed)
	}
	return lu.Solve(moments)
}

// RMSE is the root mean square error of a fit returned by LeastSquares.
func RMSE(design *Matrix, observed, coefficients []float64) float64 {
	residuals := slices.Clone(observed)
	for i := range residuals {
		residuals[i] -= dot(design.Row(i), coefficients)
	}
	return math.Sqrt(dot(residuals, residuals) / float64(len(residuals)))
}

func nearest(centres *Matrix, point []float64) int {
	best, shortest := 0, math.Inf(1)
	for c := range centres.rows {
		var distance float64
		for j, v := range centres.Row(c) {
			distance += (v - point[j]) * (v - point[j])
		}
		if distance < shortest {
			best, shortest = c, distance
		}
	}
	return best
}

// KMeans runs Lloyd's algorithm from k rows of points chosen at random.
func KMeans(points *Matrix, k int, rng *rand.Rand) (*Matrix, error) {
	if k < 1 || k > points.rows {
		return nil, fmt.Errorf("numerics: cannot form %d clusters from %d points", k, points.rows)
	}
	seeds := rng.Perm(points.rows)
	centres := NewMatrix(k, points.cols, func(c, j int) float64 { return points.At(seeds[c], j) })
	for range 100 {
		next := NewMatrix(k, points.cols, centres.At)
		counts := make([]float64, k)
		for i := range points.rows {
			c := nearest(centres, points.Row(i))
			counts[c]++
			mean := next.Row(c)
			for j, v := range points.Row(i) {
				mean[j] += (v - mean[j]) / counts[c]
			}
		}
		settled := slices.EqualFunc(next.data, centres.data, func(a, b float64) bool {
			return math.Abs(a-b) < tolerance
		})
		if centres = next; settled {
			break
		}
	}
	return centres, nil
}

func main() {
	rng := rand.New(rand.NewPCG(1, 2))
	design := NewMatrix(50, 3, func(i, j int) float64 { return math.Pow(float64(i)/10, float64(j)) })
	observed := make([]float64, design.rows)
	for i := range observed {
		observed[i] = dot(design.Row(i), []float64{1, -2, 0.5}) + rng.NormFloat64()/50
	}
	fit, err := LeastSquares(design, observed)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("polynomial: %.2f, typical error %.3f\n", fit, RMSE(design, observed, fit))

	points := NewMatrix(200, 2, func(i, _ int) float64 { return float64(i%2*6) + rng.NormFloat64() })
	centres, err := KMeans(points, 2, rng)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print("centres:\n", centres)
}
