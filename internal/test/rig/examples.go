package rig

import (
	"context"
	"os"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// ReadExamples reads up to limit places that have a name and are wanted. A nil wanted takes all.
func ReadExamples(ctx context.Context, path string, wanted func(vectorize.Place) bool, limit int) ([]model.Example, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := table.ReadText(ctx, path, file)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	stream, err := reader.Examples()
	if err != nil {
		return nil, err
	}
	var examples []model.Example
	for example, err := range stream {
		if err != nil {
			return nil, err
		}
		if example.Place.Blank() || wanted != nil && !wanted(example.Place) {
			continue
		}
		if examples = append(examples, example.Clone()); len(examples) == limit {
			break
		}
	}
	return examples, nil
}
