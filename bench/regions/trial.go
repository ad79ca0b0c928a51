package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

const mostTrainRows, mostDevRows = 400_000, 20_000

// heldOut follows from row counts, by the rule in bench/README.md. A list
// chosen by its scores would prove nothing.
var heldOut = []string{"AE", "AU", "BO", "CH", "GR", "IL", "IN", "MA", "MX", "TH", "TW", "UA"}

func isHeldOut(p vectorize.Place) bool { return slices.Contains(heldOut, p.Country().String()) }

// trial holds the rows that both systems get. The dev rows of its first test also choose the peer's epoch.
type trial struct {
	train places
	tests []test
}

type test struct {
	set       string
	dev, rows places
}

type places []model.Example

func (p places) stream(yield func(model.Example, error) bool) {
	for _, e := range p {
		if !yield(e, nil) {
			return
		}
	}
}

func readTrial(ctx context.Context, dir, name string) (*trial, error) {
	sets := []string{"food"}
	tested, trained := isHeldOut, func(p vectorize.Place) bool { return !isHeldOut(p) }
	switch name {
	case "world":
		sets = []string{"world", "food"}
	case "control":
		tested = func(vectorize.Place) bool { return true }
		trained = tested
	}
	train, err := readPlaces(ctx, filepath.Join(dir, sets[0], "train.csv.gz"), trained, mostTrainRows)
	if err != nil {
		return nil, err
	}
	t := &trial{train: train}
	for _, set := range sets {
		dev, err := readPlaces(ctx, filepath.Join(dir, set, "dev.csv.gz"), trained, mostDevRows)
		if err != nil {
			return nil, err
		}
		rows, err := readPlaces(ctx, filepath.Join(dir, set, "test.csv.gz"), tested, math.MaxInt)
		if err != nil {
			return nil, err
		}
		t.tests = append(t.tests, test{set: set, dev: dev, rows: rows})
	}
	return t, nil
}

// readPlaces reads the first places that have a name and are wanted.
func readPlaces(ctx context.Context, path string, wanted func(vectorize.Place) bool, limit int) (places, error) {
	kept, err := rig.ReadExamples(ctx, path, wanted, limit)
	if err != nil {
		return nil, err
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("%s has no place in the countries that it is needed for", path)
	}
	return kept, nil
}
