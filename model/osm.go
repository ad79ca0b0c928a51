package model

import (
	_ "embed" // for the mapping
	"encoding/csv"
	"strings"
	"sync"

	"github.com/pgtags/pgtags/model/tagtree"
)

// osmTags has the columns osm, tag, group and status. Each tag has one row that is not a "synonym":
// its "canonical" term, or a "deprecated" one if OpenStreetMap's editors discourage the only term that it has.
//
//go:embed osm-tags.csv
var osmTags string

var starterTree = sync.OnceValue(func() *tagtree.Tree {
	parents := map[string][]string{}
	for _, record := range osmRecords() {
		parents[record[1]] = append(parents[record[1]], record[2])
	}
	tree, err := tagtree.New(parents)
	if err != nil {
		panic("model: osm-tags.csv: " + err.Error())
	}
	return tree
})

// StarterTree returns the starter model's tags in their groups.
func StarterTree() *tagtree.Tree { return starterTree() }

// OSMTags returns the starter model's tag for each key and value of OpenStreetMap that has one.
// The maps are shared, and must not be changed.
func OSMTags() map[string]map[string]string { return tagsByOSM() }

var tagsByOSM = sync.OnceValue(func() map[string]map[string]string {
	tags := map[string]map[string]string{}
	for _, record := range osmRecords() {
		key, value, _ := strings.Cut(record[0], "=")
		if tags[key] == nil {
			tags[key] = map[string]string{}
		}
		tags[key][value] = record[1]
	}
	return tags
})

func osmRecords() [][]string {
	records, err := csv.NewReader(strings.NewReader(osmTags)).ReadAll()
	if err != nil {
		panic("model: osm-tags.csv: " + err.Error())
	}
	return records[1:]
}
