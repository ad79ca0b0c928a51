package architecture_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const (
	root   = "../../.."
	module = "github.com/pgtags/pgtags/"
)

// layers has the number of each folder that the page lists.
type layers map[string]int

func readLayers(t *testing.T) layers {
	page, err := os.ReadFile(filepath.Join(root, "docs/internals/architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	listed := layers{}
	for _, row := range regexp.MustCompile(`(?m)^\| (\d) \| (.*?) \|`).FindAllStringSubmatch(string(page), -1) {
		for name := range strings.SplitSeq(row[2], ", ") {
			listed[strings.Trim(name, "`")] = int(row[1][0] - '0')
		}
	}
	return listed
}

// folderOf gives the listed folder that holds a package, or "." if none does.
func (listed layers) folderOf(name string) string {
	for name != "." && listed[name] == 0 {
		name = path.Dir(name)
	}
	return name
}

// A source is a package without its tests, for every platform.
type source struct {
	documented bool
	imports    map[string]bool
}

func readSources(t *testing.T) map[string]*source {
	sources := map[string]*source{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (base[0] == '.' || base == "testdata" || base == "node_modules"):
			return fs.SkipDir
		case name == "main.go" || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		s := sources[path.Dir(name)]
		if s == nil {
			s = &source{imports: map[string]bool{}}
			sources[path.Dir(name)] = s
		}
		s.documented = s.documented || file.Doc.Text() != ""
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			if ours, ok := strings.CutPrefix(imported, module); ok {
				s.imports[ours] = true
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

func TestPackagesAreListedDocumentedAndImportDownwards(t *testing.T) {
	listed, found := readLayers(t), map[string]bool{}
	for name, s := range readSources(t) {
		if !s.documented {
			t.Errorf("%s has no doc comment", name)
		}
		folder := listed.folderOf(name)
		if folder == "." {
			t.Errorf("docs/internals/architecture.md does not list %s", name)
			continue
		}
		found[folder] = true
		for imported := range s.imports {
			if other := listed.folderOf(imported); other != folder && listed[other] >= listed[folder] {
				t.Errorf("%s, of layer %d, imports %s, of layer %d", name, listed[folder], imported, listed[other])
			}
		}
	}
	for folder := range listed {
		if !found[folder] {
			t.Errorf("docs/internals/architecture.md lists %s, which has no package", folder)
		}
	}
}
