package table_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model/tagtree"
)

func loadTree(t *testing.T, text string) (*tagtree.Tree, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tree.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return table.ReadTree(t.Context(), path)
}

const inventedTree = "tag,parent\nFood,\nAsian,Food\nRamen,Asian\nNoodles,Food\nRamen,Noodles\nSushi,Asian\nAsian,Asian\nBank,Money\n"

func TestTreeRelations(t *testing.T) {
	saved := "\ufeffOur tree\r\n\r\n Tag ;PARENT\r\n" + strings.NewReplacer(",", " ;", "\n", "\r\n;\r\n").Replace(inventedTree[len("tag,parent\n"):])
	for _, text := range []string{inventedTree, saved, strings.Replace(inventedTree, "Sushi,Asian", "SUSHI,ａsian", 1)} {
		tree, err := loadTree(t, text)
		if err != nil {
			t.Fatal(err)
		}
		if got := tree.Ancestors("Ramen"); !slices.Equal(got, []string{"Asian", "Noodles", "Food"}) {
			t.Errorf("ancestors = %q", got)
		}
		if !tree.IsAncestor("Food", "Sushi") || tree.IsAncestor("Sushi", "Food") || tree.IsAncestor("Asian", "Asian") {
			t.Error("IsAncestor is wrong")
		}
		for pair, want := range map[[2]string]int{
			{"Ramen", "Ramen"}: 0, {"Ramen", "Noodles"}: 1, {"Ramen", "Sushi"}: 2, {"Sushi", "Noodles"}: 3, {"Sushi", "Bank"}: 5,
		} {
			if got, ok := tree.Distance(pair[0], pair[1]); got != want || !ok {
				t.Errorf("distance of %q = %d, want %d", pair, got, want)
			}
		}
		if _, ok := tree.Distance("Ramen", "Vault"); ok || tree.Ancestors("Vault") != nil {
			t.Error("an unknown tag is related")
		}
	}
}

func TestTheStartersGroupsAreATree(t *testing.T) {
	tree, err := table.ReadTree(t.Context(), "../../model/osm-tags.csv")
	if err != nil || !tree.IsAncestor("Service", "Bank") {
		t.Errorf("error %v", err)
	}
}

func TestBadTreesAreRefused(t *testing.T) {
	var deep strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&deep, "%d,%d\n", i, i+1)
	}
	for text, want := range map[string]string{
		"tag,parent\na,b\nb,c\nc,a\n":  `"a" is its own ancestor`,
		"tag,parent\n":                 "has no tags",
		"tag,colour\na,b\n":            "parent",
		"tag,parent\n" + deep.String(): "over 100 ancestors",
	} {
		if _, err := loadTree(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "tree.csv") {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestAMissingParentIsNoGroup(t *testing.T) {
	for _, missing := range []string{"", `\N`, "NULL", "NA", "NaN"} {
		tree, err := loadTree(t, "tag,parent\nBar,"+missing+"\nPub,Bar\n")
		if err != nil {
			t.Fatal(err)
		}
		if got := tree.Ancestors("Pub"); !slices.Equal(got, []string{"Bar"}) {
			t.Errorf("with %q: ancestors = %q", missing, got)
		}
	}
}
