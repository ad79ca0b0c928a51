// Package insight says what a model has learnt: why it tags a place as it does, which
// tags are alike, and how its answers differ between cultures.
package insight
