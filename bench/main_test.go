package main

import (
	"os"
	"slices"
	"testing"
)

func TestThePageHasAPlaceForEachTable(t *testing.T) {
	page, err := os.ReadFile("../docs/internals/performance.md")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, parts := range block.FindAllStringSubmatch(string(page), -1) {
		got = append(got, parts[2])
	}
	want := []string{"conditions", "ratios"}
	for _, table := range (&bench{options: options{Rows: fewRows}}).tables() {
		want = append(want, table.name)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the page has %v, and the benchmark %v", got, want)
	}
}
