package parquetrows

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/jsonlite"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

type shape int

const (
	structShape shape = iota
	scalarShape
	wrapperShape // stands for its only child, as the levels around a list's elements do
	entryShape   // a key and a value of a map
)

// A node is a column of the schema. It puts its values together again from those of its
// leaves, by their definition and repetition levels.
type node struct {
	shape                  shape
	key                    []byte // the name as JSON, with a colon
	repeated               bool
	definition, repetition int
	children               []*node
	leaves                 []*cursor
	scalar                 scalar
}

func newNode(column *parquet.Column) (*node, error) {
	if !utf8.ValidString(column.Name()) {
		return nil, fmt.Errorf("the name of column %q is not UTF-8 text", column.Name())
	}
	n := &node{
		key:        append(jsonlite.AppendQuote(nil, column.Name()), ':'),
		repeated:   column.Repeated(),
		definition: column.MaxDefinitionLevel(),
		repetition: column.MaxRepetitionLevel(),
	}
	if column.Leaf() {
		n.shape, n.scalar, n.leaves = scalarShape, scalarOf(column.Type()), []*cursor{{index: column.Index()}}
		if codec := column.Compression(); codec != nil { // a file without rows has none
			n.leaves[0].codec = codec.CompressionCodec()
		}
		return n, nil
	}
	for _, part := range column.Columns() {
		child, err := newNode(part)
		if err != nil {
			return nil, err
		}
		n.children, n.leaves = append(n.children, child), append(n.leaves, child.leaves...)
	}
	if len(n.leaves) == 0 {
		return nil, fmt.Errorf("column %q is a group without fields", column.Name())
	}
	n.unwrap(column)
	return n, nil
}

// unwrap finds the elements of a list or map, also in the older layouts that the format allows.
func (n *node) unwrap(column *parquet.Column) {
	items, name := n.children[0], column.Columns()[0].Name()
	if len(n.children) != 1 || !items.repeated {
		return
	}
	switch logicalTypeOf(column.Type()).(type) {
	case *format.ListType:
		n.shape = wrapperShape
		if len(items.children) == 1 && !items.children[0].repeated && name != "array" && !strings.HasSuffix(name, "_tuple") {
			items.shape = wrapperShape
		}
	case *format.MapType:
		n.shape = wrapperShape
		if len(items.children) == 2 && items.children[0].shape == scalarShape {
			items.shape = entryShape
		}
	}
}

func (n *node) close() {
	if n == nil {
		return
	}
	for _, leaf := range n.leaves {
		if leaf.values != nil {
			leaf.values.Close()
		}
	}
}

// appendText appends the next value of a top-level column.
func (n *node) appendText(dst []byte) ([]byte, error) {
	if n.shape == scalarShape && !n.repeated {
		value, err := n.leaves[0].take()
		if err != nil || value.IsNull() {
			return dst, err
		}
		return n.scalar.append(dst, *value), nil
	}
	start := len(dst)
	dst, err := n.appendJSON(dst)
	if err == nil && string(dst[start:]) == "null" {
		dst = dst[:start]
	}
	return dst, err
}

func (n *node) appendJSON(dst []byte) ([]byte, error) {
	first, err := n.leaves[0].peek()
	switch {
	case err != nil:
		return nil, err
	case first.DefinitionLevel() >= n.definition && n.repeated:
		return n.appendItems(dst)
	case first.DefinitionLevel() >= n.definition:
		return n.appendOne(dst)
	}
	// What is missing takes one value in each leaf below it.
	for _, leaf := range n.leaves {
		if _, err := leaf.take(); err != nil {
			return nil, err
		}
	}
	if n.repeated {
		return append(dst, n.brackets()...), nil
	}
	return append(dst, "null"...), nil
}

func (n *node) brackets() string {
	if n.shape == entryShape {
		return "{}"
	}
	return "[]"
}

func (n *node) appendItems(dst []byte) (_ []byte, err error) {
	for before := n.brackets()[0]; len(dst) <= maxRowBytes; before = ',' {
		if dst, err = n.appendOne(append(dst, before)); err != nil {
			return nil, err
		}
		more, err := n.leaves[0].more()
		if !more || n.leaves[0].waiting[0].RepetitionLevel() < n.repetition {
			return append(dst, n.brackets()[1]), err
		}
	}
	return nil, errRowTooLong
}

func (n *node) appendOne(dst []byte) (_ []byte, err error) {
	switch n.shape {
	case scalarShape:
		return n.appendScalar(dst, n.scalar.number)
	case wrapperShape:
		return n.children[0].appendJSON(dst)
	case entryShape:
		if dst, err = n.children[0].appendScalar(dst, false); err != nil {
			return nil, err
		}
		return n.children[1].appendJSON(append(dst, ':'))
	}
	before := byte('{')
	for _, child := range n.children {
		if dst, err = child.appendJSON(append(append(dst, before), child.key...)); err != nil {
			return nil, err
		}
		before = ','
	}
	return append(dst, '}'), nil
}

func (n *node) appendScalar(dst []byte, bare bool) ([]byte, error) {
	value, err := n.leaves[0].take()
	if err != nil {
		return nil, err
	}
	start := len(dst)
	if !value.IsNull() {
		dst = n.scalar.append(dst, *value)
	}
	switch {
	case !bare:
		return jsonlite.AppendQuote(dst[:start], string(dst[start:])), nil
	case len(dst) == start || dst[len(dst)-1] == 'f': // JSON has neither NaN nor Inf
		return append(dst[:start], "null"...), nil
	}
	return dst, nil
}
