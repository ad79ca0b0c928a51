package rig

import (
	"context"
	"os"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// Selection says how to read a file of places. The zero value reads all.
type Selection struct {
	Names    table.Names
	Cultures *vectorize.OwnCultures
	Wanted   func(vectorize.Place) bool
	Limit    int
}

// ReadExamples reads the selected places that have a name.
func ReadExamples(ctx context.Context, path string, s Selection) ([]model.Example, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := table.Open(ctx, path, file, s.Names)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	reader.Cultures = s.Cultures
	stream, err := reader.Examples()
	if err != nil {
		return nil, err
	}
	var examples []model.Example
	for example, err := range stream {
		if err != nil {
			return nil, err
		}
		if example.Place.Blank() || s.Wanted != nil && !s.Wanted(example.Place) {
			continue
		}
		if examples = append(examples, example.Clone()); len(examples) == s.Limit {
			break
		}
	}
	return examples, nil
}

// Stream yields the examples.
func Stream(examples []model.Example) model.Examples {
	return func(yield func(model.Example, error) bool) {
		for _, e := range examples {
			if !yield(e, nil) {
				return
			}
		}
	}
}
