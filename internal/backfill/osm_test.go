package backfill_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/backfill"
	"github.com/pgtags/pgtags/internal/cli"
)

// inOSM is a layout whose rows are places because they have hours. It gives the suite's own tags a term each.
func inOSM(columns, element, put, take string) layout {
	l := inColumn(columns, "unnest(pgtags.tags_from_osm("+element+"))", put, take)
	l.create = `CREATE EXTENSION IF NOT EXISTS hstore;
		DO $$ BEGIN
			IF strpos(pgtags.osm_mapping(), ',New,') = 0 THEN
				EXECUTE format('CREATE OR REPLACE FUNCTION pgtags.osm_mapping() RETURNS text LANGUAGE sql IMMUTABLE RETURN %L',
					pgtags.osm_mapping() || E'shop=new,New,canonical\ncraft=own,Own,canonical\n');
			END IF;
		END $$;` + l.create
	return l
}

const osmKey, osmValue = "split_part(pgtags.osm_term($2), '=', 1)", "split_part(pgtags.osm_term($2), '=', 2)"

func init() {
	layouts["OpenStreetMap in jsonb"] = inOSM(`tags jsonb DEFAULT '{"opening_hours": "ask"}'`, "tags",
		"tags = tags || jsonb_build_object("+osmKey+", "+osmValue+")", "tags = tags - "+osmKey)
	layouts["OpenStreetMap in hstore and a column"] = inOSM("shop text, tags hstore DEFAULT 'opening_hours => ask'", "to_jsonb(tags || hstore('shop', shop))",
		"shop = CASE $2 WHEN 'New' THEN 'new' ELSE shop END, tags = (tags || hstore("+osmKey+", "+osmValue+")) - text 'shop'",
		"shop = nullif(shop, lower($2)), tags = tags - "+osmKey)
}

// withElements makes a table as a flex style would, with a node for each list of keys and values. All are called Inn.
func withElements(t *testing.T, elements ...string) database {
	t.Helper()
	db := newDatabase(t, 0)
	db.exec(`CREATE SCHEMA "H%s"; CREATE EXTENSION hstore SCHEMA "H%s"; SET search_path = public, "H%s";
		DROP TABLE seed, places; CREATE TABLE places (node_id bigint, tags hstore); CREATE INDEX ON places (node_id)`)
	for i, element := range elements {
		db.exec(fmt.Sprintf("INSERT INTO places VALUES (%d, hstore('name', 'Inn') || hstore '%s')", i+1, element))
	}
	db.exec("CREATE TABLE seed AS TABLE places")
	return db
}

func (db database) export(arguments ...string) (stdout, stderr string) {
	var out, messages strings.Builder
	cli.Run(db.Context(), append([]string{"export", "--upstream", db.url}, arguments...), cli.Streams{Out: &out, Err: &messages})
	return out.String(), messages.String()
}

const (
	suggestedKeys = "SELECT string_agg(key, ' ' ORDER BY key::int) FROM pgtags.suggestions"
	osmChanges    = "SELECT string_agg(concat(element, ':', key, '=', value, ':', status), ' ' ORDER BY element, key, value) FROM pgtags.osm_changes('places')"
)

func TestOnlyPlacesGetValues(t *testing.T) {
	db := withElements(t, "amenity=>restaurant", "amenity=>restaurant,building=>yes,barrier=>wall", "opening_hours=>24/7", "cuisine=>other", "shop=>bakery,was:amenity=>pub",
		"", "building=>yes", "highway=>bus_stop", "amenity=>bus_station,public_transport=>station", "amenity=>bench,opening_hours=>24/7",
		"cuisine=>pizza,disused:amenity=>restaurant", "opening_hours=>24/7,barrier=>gate", "amenity=>restaurant,disused=>yes", "amenity=>restaurant,name=>NULL")
	db.exec("UPDATE places SET tags = tags - text 'name' WHERE node_id = 14; INSERT INTO places SELECT 15, tags FROM places, generate_series(1, 2) WHERE node_id = 1")
	db.backfill(adding(t, "Hotel", "--suggest", "--chunk-rows=3")...)
	db.want(suggestedKeys, "1 2 3 4 5")
}

func TestAMappersValueIsNeverOverwritten(t *testing.T) {
	db := withElements(t, "shop=>bakery", "shop=>bakery,amenity=>other,cuisine=>other", "amenity=>embassy,cuisine=>coffe_shop")
	for _, tag := range []string{"Cafe", "Bar", "Pizza", "Sushi", "Vegan", "New"} {
		db.backfill(adding(t, tag)...)
	}
	db.want(osmChanges, "node/1:amenity=cafe:guess node/1:cuisine=pizza:guess node/1:cuisine=sushi:guess")
	db.want("SELECT tags -> 'cuisine' FROM places WHERE node_id = 1", "pizza;sushi")
	db.wantSame("SELECT * FROM pgtags.without_guesses(NULL::places)", "TABLE seed")
	db.wantError("amenity=cafe would overwrite the row's own amenity", "SELECT pgtags.accept('places', 2, 'Cafe')")
	db.wantError("no term for the tag", "SELECT pgtags.accept('places', 2, 'New')")
	db.exec("SELECT pgtags.reject_where('places', 'true')")
	db.wantSame("TABLE places", "TABLE seed")
}

func TestAKeyGetsOneValue(t *testing.T) {
	db := withElements(t, "opening_hours=>ask")
	db.backfill("places", "--threshold=0")
	db.want("SELECT string_agg(key, ' ' ORDER BY key) FROM each((SELECT tags FROM places)) WHERE value LIKE '%;%'", "cuisine")
	db.backfill("undo", "places")
	db.wantSame("TABLE places", "TABLE seed")
}

func TestSuggestionsGiveWayToMappers(t *testing.T) {
	db := withElements(t, "shop=>bakery", "shop=>bakery", "shop=>bakery", "shop=>bakery")
	db.backfill(adding(t, "Cafe", "--suggest")...)
	// As in an update by osm2pgsql, the rows are deleted and loaded again. The last is split in two.
	db.exec(`SELECT pgtags.accept('places', 2, 'Cafe'), pgtags.accept('places', 3, 'Cafe'); DELETE FROM places;
		INSERT INTO places SELECT node_id, tags || CASE WHEN node_id <= 2 THEN hstore('amenity', 'bar') ELSE '' END FROM (TABLE seed UNION ALL SELECT * FROM seed WHERE node_id = 4) s`)
	db.want(suggestedKeys, "4")
	db.want(osmChanges, "node/3:amenity=cafe:accepted node/4:amenity=cafe:suggested")
	db.backfill("undo", "places")
	db.want(suggestedKeys, "NULL")
}

func TestAGuessThatAMapperSetsAgainStays(t *testing.T) {
	db := withElements(t, "shop=>bakery", "shop=>bakery", "shop=>bakery")
	db.backfill(adding(t, "Cafe")...)
	db.exec("UPDATE places SET tags = tags || 'amenity=>cafe' WHERE node_id = 1")
	db.exec("UPDATE places SET tags = tags || 'name=>Stop, highway=>bus_stop' WHERE node_id = 2")
	db.backfill(adding(t, "Cafe")...)
	db.want(osmChanges, "node/3:amenity=cafe:guess")
	db.backfill("undo", "places")
	db.want("SELECT array_agg(node_id) FROM places WHERE tags ? 'amenity'", "{1}")
}

func TestTrainingReadsOnlyWhatMappersSaidOfPlaces(t *testing.T) {
	db := withElements(t, "amenity=>cafe", "amenity=>pub,cuisine=>bbq", "opening_hours=>24/7", "highway=>bus_stop,amenity=>taxi")
	for range 2 {
		labels, err := backfill.FindLabels(t.Context(), db.config, backfill.Source{Table: "places"})
		check(t, err)
		db.want("SELECT string_agg(concat(name, tags, unlabelled), ' ' ORDER BY tags) FROM ("+labels.Query+") labels", "Inn{Cafe}Cuisine Inn{Pub,Barbecue}")
		db.want("SELECT string_agg(id, ' ' ORDER BY id) FROM ("+labels.AllPlaces+") places", "1 2 3") // a report needs the untagged one too
		db.backfill(adding(t, "Pizza")...)
	}
}

func TestTablesOfOSMThatCannotBeUsedSayWhy(t *testing.T) {
	db := withElements(t, "shop=>bakery")
	db.exec("ALTER TABLE places RENAME node_id TO osm_id")
	db.backfill(adding(t, "Cafe", "--suggest")...)
	stdout, stderr := db.export("places")
	wantText(t, stdout+"|"+stderr, "|pgtags: ", "may be nodes, ways or relations")
	stdout, _ = db.export("places", "--ids=relation")
	wantText(t, stdout, "\nrelation/1,Inn,amenity,cafe,")
	_, stderr = db.export("places", "--ids=relation", "--format=maproulette")
	wantText(t, stderr, "has no PostGIS geometry")

	db.exec("INSERT INTO places SELECT generate_series(2, 30), 'name=>Inn, opening_hours=>24/7'")
	db.wantRefusal("29 of 30 sampled places in places have no key such as amenity", "places")
	db.exec("INSERT INTO places VALUES (NULL, '')")
	db.wantRefusal("rows without osm_id", "places")
	db.exec("DROP INDEX places_node_id_idx")
	db.wantRefusal("run CREATE INDEX ON places (osm_id)", "places")
	db.exec("CREATE TABLE planet_osm_point (osm_id bigint, name text, z_order int)")
	db.wantRefusal("osm2pgsql --hstore", "planet_osm_point")
}
