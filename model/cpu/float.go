package cpu

import (
	"math"
	"slices"
)

// floatKernels are the routines of training. Every vector's length is a
// positive multiple of quant.Align, and a matrix is as wide as the vector.
type floatKernels struct {
	gather   func(sums, matrix []float32, rows []int32, weights []float32)
	scatter  func(vector, matrix []float32, rows []int32, weights []float32)
	dots     func(vector, matrix []float32, rows []int32, products []float32)
	compress func(columns []int32, values, dense []float32, mask int32) int
	sigmoid  func(values []float32)
	adam     func(weights, gradients, means, squares []float32, rate, epsilon float32)
	// panelWidth is the number of columns whose sums gather keeps in registers.
	panelWidth int
}

var (
	floats               = fastestFloatKernels()
	portableFloatKernels = floatKernels{gatherPortable, scatterPortable, dotsPortable, compressPortable, sigmoidPortable, adamPortable, 64}
)

// The constants of the float kernels, which the generator shares.
const (
	AdamMeanDecay   = 0.9   // β1
	AdamSquareDecay = 0.999 // β2
	// GradientFloor is added to gradients, to keep idle moments clear of slow subnormal numbers.
	GradientFloor = 1e-15
	// SigmoidLimit clamps the argument of Sigmoid, for the same reason.
	SigmoidLimit = 30
)

var (
	firstRow  = []int32{0}
	floatOnes = slices.Repeat([]float32{1}, 256)
)

// Gather adds the given rows of matrix to sums.
func Gather(sums, matrix []float32, rows []int32) {
	for chunk := range slices.Chunk(rows, len(floatOnes)) {
		floats.gather(sums, matrix, chunk, floatOnes)
	}
}

// Add adds values to sums.
func Add(sums, values []float32) { floats.gather(sums, values[:len(sums)], firstRow, floatOnes) }

// AddScaled adds weight[0] times values to sums.
func AddScaled(sums, values, weight []float32) {
	floats.gather(sums, values[:len(sums)], firstRow, weight[:1])
}

// Scatter adds weights[i] times vector to row rows[i] of matrix, for each i.
func Scatter(vector, matrix []float32, rows []int32, weights []float32) {
	floats.scatter(vector, matrix, rows, weights[:len(rows)])
}

// Dots sets products[i] to the dot product of vector and row rows[i] of matrix.
func Dots(vector, matrix []float32, rows []int32, products []float32) {
	floats.dots(vector, matrix, rows, products[:len(rows)])
}

// Sigmoid replaces each value x with 1/(1+exp(-x)).
func Sigmoid(values []float32) { floats.sigmoid(values) }

// Adam takes one step of the optimiser. The rate includes the bias correction.
func Adam(weights, gradients, means, squares []float32, rate, epsilon float32) {
	n := len(weights)
	floats.adam(weights, gradients[:n], means[:n], squares[:n], rate, epsilon)
}

func gatherPortable(sums, matrix []float32, rows []int32, weights []float32) {
	for i, row := range rows {
		addScaledPortable(sums, matrix[int(row)*len(sums):], weights[i])
	}
}

func scatterPortable(vector, matrix []float32, rows []int32, weights []float32) {
	for i, row := range rows {
		addScaledPortable(matrix[int(row)*len(vector):][:len(vector)], vector, weights[i])
	}
}

func addScaledPortable(sums, values []float32, weight float32) {
	for j, value := range values[:len(sums)] {
		sums[j] += weight * value
	}
}

func dotsPortable(vector, matrix []float32, rows []int32, products []float32) {
	for i, row := range rows {
		var sum float32
		for j, value := range matrix[int(row)*len(vector):][:len(vector)] {
			sum += vector[j] * value
		}
		products[i] = sum
	}
}

// compressPortable lists and counts the elements whose masked bits, read as an integer, are positive.
func compressPortable(columns []int32, values, dense []float32, mask int32) int {
	count := 0
	for j, value := range dense {
		columns[count], values[count] = int32(j), value
		if int32(math.Float32bits(value))&mask > 0 {
			count++
		}
	}
	return count
}

func sigmoidPortable(values []float32) {
	for i, x := range values {
		values[i] = float32(1 / (1 + math.Exp(-float64(min(max(x, -SigmoidLimit), SigmoidLimit)))))
	}
}

func adamPortable(weights, gradients, means, squares []float32, rate, epsilon float32) {
	for i, gradient := range gradients {
		gradient += GradientFloor
		means[i] += (gradient - means[i]) * (1 - AdamMeanDecay)
		squares[i] += (gradient*gradient - squares[i]) * (1 - AdamSquareDecay)
		weights[i] -= rate * means[i] / (float32(math.Sqrt(float64(squares[i]))) + epsilon)
	}
}
