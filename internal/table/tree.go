package table

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model/tagtree"
)

// noParent is how databases, R and pandas write a missing value.
var noParent = []string{null, "NULL", "null", "NA", "NaN", "nan"}

// ReadTree reads a CSV or TSV file with the columns tag and parent, where a top-level
// tag has a blank parent. A column called group serves as parent too. Errors name the file.
func ReadTree(ctx context.Context, path string) (*tagtree.Tree, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	parents := map[string][]string{}
	for fields, err := range ReadColumns(ctx, path, file, [][]string{{"tag"}, {"parent", "group"}}) {
		if err != nil {
			return nil, err
		}
		tag, parent := strings.Clone(strings.TrimSpace(fields[0])), strings.Clone(strings.TrimSpace(fields[1]))
		if slices.Contains(noParent, parent) {
			parent = ""
		}
		if tag != "" {
			parents[tag] = append(parents[tag], parent)
		}
	}
	if len(parents) == 0 {
		return nil, fmt.Errorf("%s has no tags", path)
	}
	tree, err := tagtree.New(parents)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tree, nil
}
