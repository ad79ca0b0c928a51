package sql

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var readColumns = []string{"tags", "name", "text", "lower", "Doc"}

var readCases = map[string]string{
	`tags->>'name'`:                                 "[[tags name]]",
	`places.TAGS -> 'names' ->> 'en'`:               "[[tags names en]]",
	`"Doc" #>> '{a,b}' || "Doc"['c']['d']`:          "[[Doc a b] [Doc c d]]",
	`coalesce(tags->'name:en', tags->'name', name)`: "[[tags name:en] [tags name] [name]]",
	`lower(name::text) || name -- tags`:             "[[name]]",
	`tags ->> name`:                                 "[[tags] [name]]",
	`tags ->> 'it''s' || tags -> E'a'`:              "[[tags]]",
	`name > 'b' OR name - 'c' OR tags['a':'b']`:     "[[name] [tags]]",
	`'name'`: "[]",
}

func TestReads(t *testing.T) {
	for expression, want := range readCases {
		if paths, ok := (Dialect{}).Reads(expression, readColumns); !ok || fmt.Sprint(paths) != want {
			t.Errorf("%s reads %v (%v), want %s", expression, paths, ok, want)
		}
	}
	for _, expression := range []string{"name) OR (true", "tags->'name", " "} {
		if _, ok := (Dialect{}).Reads(expression, readColumns); ok {
			t.Errorf("%q is taken for an expression", expression)
		}
	}
}

func FuzzReads(f *testing.F) {
	for expression := range readCases {
		f.Add(expression)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		paths, ok := Dialect{}.Reads(expression, readColumns)
		for _, path := range paths {
			if !slices.Contains(readColumns, path[0]) || slices.ContainsFunc(path[1:], func(key string) bool { return !strings.Contains(expression, key) }) {
				t.Errorf("%q does not read %q", expression, path)
			}
		}
		if wrapped, _ := (Dialect{}).Reads("(\n"+expression+"\n)", readColumns); ok && fmt.Sprint(wrapped) != fmt.Sprint(paths) {
			t.Errorf("%q reads %q, but in brackets %q", expression, paths, wrapped)
		}
	})
}
