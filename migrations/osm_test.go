package migrations_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
)

var update = flag.Bool("update", false, "write functions/osm_mapping.sql again")

func TestTheMappingIsThatOfTheModel(t *testing.T) {
	const (
		path = "functions/osm_mapping.sql"
		file = `-- Code generated from model/osm-tags.csv by "go test ./migrations -run Mapping -update". DO NOT EDIT.

-- osm_mapping has a line for each term, in the escape format of bytea.
CREATE OR REPLACE FUNCTION pgtags.osm_mapping() RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN $lines$
%s$lines$;
`
	)
	source, err := os.ReadFile("../model/osm-tags.csv")
	if err != nil {
		t.Fatal(err)
	}
	var lines []byte
	for _, line := range slices.Collect(strings.Lines(string(source)))[1:] {
		const group = 2
		for _, c := range []byte(strings.Join(slices.Delete(strings.Split(line, ","), group, group+1), ",")) {
			if c > '~' {
				lines = fmt.Appendf(lines, `\%o`, c)
			} else {
				lines = append(lines, c)
			}
		}
	}
	want := fmt.Sprintf(file, lines)
	if *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	}
	if got, readErr := os.ReadFile(path); err != nil || readErr != nil || string(got) != want {
		t.Errorf("%s is out of date, so run this test with -update (%v, %v)", path, err, readErr)
	}
}

func TestEachStarterTagHasOneTermThatLeadsBackToIt(t *testing.T) {
	_, conn := migrated(t)
	starter, err := model.Starter()
	if err != nil {
		t.Fatal(err)
	}
	for _, tag := range starter.Tags() {
		var term, status string
		var back []string
		err := conn.QueryRow(t.Context(), `
			SELECT pgtags.osm_term(tag), string_agg(status, ','), pgtags.tags_from_osm(jsonb_object_agg(key, value))
			FROM pgtags.osm_terms WHERE tag = $1 AND status <> 'synonym' GROUP BY tag`, tag).Scan(&term, &status, &back)
		if err != nil || status != "canonical" && status != "deprecated" || !slices.Equal(back, []string{tag}) {
			t.Errorf("%s is %s (%s), and comes back as %q, %v", tag, term, status, back, err)
		}
	}
	for _, condition := range []string{
		"pgtags.osm_term('Coffee Shop') = 'cuisine=coffee_shop'",
		"pgtags.osm_term('No Such Tag') IS NULL",
		"ARRAY(SELECT key FROM pgtags.osm_terms) <@ pgtags.osm_keys()",
		`pgtags.tags_from_osm('{"cuisine": "coffe_shop; Ice Cream,寿司;coffee;other", "amenity": "cafe", "shop": null, "highway": "pub"}') = '{Cafe,Coffee Shop,Ice Cream,Sushi}'`,
		`pgtags.tags_from_osm('["amenity"]') = '{}'`,
	} {
		if !holds(t, conn, condition) {
			t.Error(condition)
		}
	}
}

func TestTermsAreReadInAnyEncoding(t *testing.T) {
	server := pgtest.Shared(t)
	pgtest.Exec(t, pgtest.Connect(t, pgtest.NewDatabase(t)), "CREATE DATABASE cyrillic_terms ENCODING WIN1251 LOCALE 'C' TEMPLATE template0")
	config := pgtest.Config(t, server, "cyrillic_terms")
	if err := schema.Up(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	if !holds(t, pgtest.Connect(t, config), "pgtags.osm_term('Sushi') = 'cuisine=sushi'") {
		t.Error("Sushi has no term")
	}
}
