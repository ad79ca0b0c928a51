package protocol

import (
	"math"
	"strings"
)

// Fields reads a request from the front. Once it has run short, it gives zero values.
type Fields struct {
	Rest  string
	Short bool
}

// Text reads up to a zero byte.
func (f *Fields) Text() string {
	text, rest, found := strings.Cut(f.Rest, "\x00")
	f.Rest, f.Short = rest, f.Short || !found
	return text
}

// Bytes reads a field of a known size.
func (f *Fields) Bytes(size int) string {
	if size < 0 || len(f.Rest) < size {
		f.Short = true
		return ""
	}
	field := f.Rest[:size]
	f.Rest = f.Rest[size:]
	return field
}

// Number reads an unsigned integer of size bytes.
func (f *Fields) Number(size int) uint64 {
	var value uint64
	for _, b := range []byte(f.Bytes(size)) {
		value = value<<8 | uint64(b)
	}
	return value
}

// nullable reads a zero byte for NULL, or else a byte 1 and a number.
func (f *Fields) nullable(size int) (value uint64, present bool) {
	if f.Number(1) == 0 {
		return 0, false
	}
	return f.Number(size), true
}

func (f *Fields) float() (value float64, present bool) {
	bits, present := f.nullable(8)
	return math.Float64frombits(bits), present
}

func (f *Fields) coordinate() (value float64, present bool) {
	bits := f.Number(8)
	return math.Float64frombits(bits), bits != math.MaxUint64
}

// ReadArray gives the elements of a one-dimensional array without NULLs, as array_send writes it.
func ReadArray(array string) (elements []string, ok bool) {
	f := Fields{Rest: array}
	dimensions := f.Number(4)
	f.Bytes(8) // whether it has NULLs, and the type
	count := f.Number(4)
	f.Bytes(4) // the lower bound
	for ; count > 0 && !f.Short; count-- {
		elements = append(elements, f.Bytes(int(f.Number(4))))
	}
	return elements, dimensions == 1 && !f.Short && f.Rest == ""
}
