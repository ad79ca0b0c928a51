package table

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/pgtags/pgtags/model/tagtree"
)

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
		if tag := strings.TrimSpace(fields[0]); tag != "" {
			tag = strings.Clone(tag)
			parents[tag] = append(parents[tag], strings.Clone(strings.TrimSpace(fields[1])))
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
