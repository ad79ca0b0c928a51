package backfill_test

import (
	"cmp"
	"fmt"
	"testing"
)

func TestJunctionTriggersFollowWhatApplicationsDo(t *testing.T) {
	db := newDatabase(t, 0)
	for edit, want := range map[string]string{
		"CALL take(1, 'New'); CALL put(1, 'New')":                                                    "unsure guess accepted",
		"CALL take(3, 'New'); CALL put(3, 'New')":                                                    "guess guess accepted",
		"CALL take(1, 'New'); COMMIT; CALL put(1, 'New')":                                            "accepted guess accepted",
		"DELETE FROM place_categories":                                                               "rejected rejected rejected",
		"DELETE FROM places; INSERT INTO places VALUES (1), (3)":                                     "accepted",
		"CALL take(1, 'New'); DELETE FROM places WHERE n = 1; INSERT INTO places VALUES (1)":         "guess accepted",
		"UPDATE places SET n = 9 WHERE n = 1; INSERT INTO places VALUES (1)":                         "guess accepted",
		"UPDATE place_categories SET category_id = 2 WHERE place_id = 3":                             "guess guess rejected",
		"INSERT INTO users VALUES (1); UPDATE place_categories SET added_by = 1 WHERE place_id <> 2": "unsure guess accepted",
		"UPDATE categories SET name = 'Newer' WHERE name = 'New'":                                    "guess guess accepted",
		"SET LOCAL session_replication_role = replica; CALL take(1, 'New'); CALL take(3, 'New')":     "rejected guess rejected",
		"ALTER TABLE categories RENAME name TO x; DELETE FROM place_categories WHERE place_id = 1; " +
			"ALTER TABLE categories RENAME x TO name; CALL put(1, 'New')": "unsure guess accepted",
	} {
		k := db.lay(junction)
		k.run(adding(t, "New")...)
		k.exec("SELECT pgtags.accept('places', 3, 'New')")
		k.exec("BEGIN; " + edit + "; COMMIT")
		if got := k.text("SELECT string_agg(status, ' ' ORDER BY key) FROM pgtags.proposals"); got != want {
			t.Errorf("after %s the tags are %s, want %s", edit, got, want)
		}
	}
}

func TestEachLinkIsKnownWithoutTriggers(t *testing.T) {
	k := newDatabase(t, 0).lay(junction)
	k.run(adding(t, "New", "--no-trigger")...)
	k.run(adding(t, "Hotel", "--no-trigger")...)
	k.each("CALL put(1, 'Own'); SELECT pgtags.accept('places', 2, 'Bank'); SELECT pgtags.accept('places', 3, 'New'); SELECT pgtags.undo_decision('places', 3, 'New')")
	k.backfill("undo", "places", "--job=1")
	k.backfill("undo", "places", "--job=2")
	k.wantHeld("{Own} {Bank} {}")
}

func TestAJunctionTakesOnlyItsCategories(t *testing.T) {
	k := newDatabase(t, 0).lay(junction)
	k.wantRefusal("public.categories has none of the tags", adding(t, "Other")...)
	k.exec("UPDATE places SET name = (ARRAY['Hotel Adler', 'City Pharmacy', 'Boulangerie Paul'])[n]; INSERT INTO categories (name) VALUES ('Pharmacy')")
	wantText(t, k.run("places"), "the tags of places are in public.place_categories, which links it to public.categories.name", "0 rejected")
	k.wantHeld("{Hotel} {} {}")
	k.wantError(`categories has no category called "Bakery"`, "SELECT pgtags.accept('places', 3, 'Bakery')")
}

func TestAJunctionThatRefusesALinkLosesOnlyThatRow(t *testing.T) {
	k := newDatabase(t, 0).lay(junction)
	k.exec(`ALTER TABLE place_categories ADD CHECK (place_id <> 1);
		CREATE FUNCTION alter_link() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.category_id := 2; RETURN NEW; END $$;
		CREATE TRIGGER alter_link BEFORE INSERT ON place_categories FOR EACH ROW WHEN (new.place_id = 2) EXECUTE FUNCTION alter_link()`)
	wantText(t, k.run(adding(t, "New")...), "1 changed, 2 rejected")
	k.wantHeld("{} {} {New}")
}

func TestAJunctionMayHaveACompositeKey(t *testing.T) {
	db := newDatabase(t, 0)
	db.exec(`DROP TABLE places; CREATE TABLE places (n serial PRIMARY KEY, city text NOT NULL, day date NOT NULL, name text, UNIQUE (city, day));
		CREATE TABLE tags (name text PRIMARY KEY); INSERT INTO tags VALUES ('New');
		CREATE TABLE taggings (d date, c text, tag text REFERENCES tags, FOREIGN KEY (d, c) REFERENCES places (day, city), PRIMARY KEY (d, c, tag));
		INSERT INTO places (city, day, name) VALUES ('a,"b', '2020-01-02', 'Inn'), ('c', '2020-01-02', 'Inn')`)
	wantText(t, db.backfill(adding(t, "New")...), "2 tags added")
	db.exec("DELETE FROM taggings WHERE c <> 'c'")
	db.want("SELECT count(decided_by) FROM pgtags.proposals", "1")
	db.backfill("undo", "places")
	db.want("SELECT count(*) FROM taggings", "0")
}

func TestDoubtfulJunctionsAreRefused(t *testing.T) {
	db := newDatabase(t, 0)
	for _, c := range []struct{ change, flag, want string }{
		{"DROP TABLE place_categories", "", "name a junction table with --junction"},
		{"ALTER TABLE reviews RENAME TO place_types", "", "could be in place_categories or place_types"},
		{"ALTER TABLE places ADD label text", "", "--column tags=label or --junction place_categories"},
		{"ALTER TABLE place_categories DROP CONSTRAINT place_categories_pkey", "", "run CREATE INDEX ON place_categories (place_id)"},
		{"ALTER TABLE place_categories ADD rank int NOT NULL", "", `needs a value for "rank"`},
		{"ALTER TABLE place_categories ADD other int REFERENCES places", "", "--junction 'place_categories(PLACE_KEY, CATEGORY)'"},
		{"ALTER TABLE categories RENAME name TO wording", "", "--categories 'categories(KEY, NAME, PARENT)'"},
		{"SELECT", "--categories=categories(parent_id, name)", "needs a unique index"},
		{"SELECT", "--junction=place_categories(place, category_id)", `has no column "place"`},
		{"SELECT", "--junction=nothing", "does not exist"},
	} {
		db.exec("DROP TABLE IF EXISTS place_types")
		db.lay(junction).exec(c.change)
		db.wantRefusal(c.want, adding(t, "New", cmp.Or(c.flag, "--trigger"))...)
	}
}

func TestAJunctionFollowsThePrivilegesOfItsTables(t *testing.T) {
	k := newDatabase(t, 0).lay(junction)
	keeper, viewer := k.as("link_keeper"), k.as("link_viewer")
	k.exec("GRANT SELECT ON places, categories, place_categories TO link_keeper; GRANT SELECT ON places TO link_viewer")
	keeper.wantRefusal("you need INSERT and DELETE on public.place_categories", adding(t, "New")...)

	// Triggers would read this role's tables with the rights of the schema's owner.
	k.exec("ALTER TABLE places OWNER TO link_keeper; ALTER TABLE categories OWNER TO link_keeper; ALTER TABLE place_categories OWNER TO link_keeper")
	wantText(t, keeper.backfill(adding(t, "New")...), "belong to the owner of schema pgtags", "3 tags added")
	k.want("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'pgtags%'", "0")
	const seen = "SELECT count(*) FROM (SELECT tag FROM pgtags.proposals UNION ALL SELECT tag FROM pgtags.backfill_tags) t"
	viewer.want(seen, "0")
	k.exec("GRANT SELECT ON categories, place_categories TO link_viewer")
	viewer.want(seen, "6")
	viewer.wantError("you need INSERT and DELETE", "SELECT pgtags.reject('places', 1, 'New')")
	k.exec("ALTER TABLE place_categories ENABLE ROW LEVEL SECURITY")
	viewer.want(seen, "0")
	keeper.backfill("undo", "places")
	k.wantHeld("{} {} {}")
}

func TestTrainingInSQLReadsAJunction(t *testing.T) {
	k := newDatabase(t, 0).lay(junction)
	k.exec(`INSERT INTO places SELECT n, 'Inn ' || n FROM generate_series(4, 43) n;
		INSERT INTO place_categories SELECT n, 2 + n % 4 FROM generate_series(4, 43) n; CREATE VIEW links AS TABLE place_categories`)
	proxied := k.proxied()
	const learnt = "SELECT string_agg(concat_ws('<', tag, parent), ' ' ORDER BY tag) FROM pgtags.tags WHERE model = "
	const joined = "SELECT p.name, array_agg(c.name) AS tags FROM places p JOIN %s ON place_id = n JOIN categories c ON c.id = category_id GROUP BY n"
	proxied.exec("CALL pgtags.train('found', 'places', epochs => 1)")
	k.want(learnt+"'found'", "Hotel Own<Restaurant Pizza<Restaurant Restaurant")
	k.run(adding(t, "New")...)
	proxied.exec(fmt.Sprintf("CALL pgtags.train('joined', $$"+joined+"$$, epochs => 1)", "place_categories"))
	k.want("SELECT array_agg(tag ORDER BY tag) FROM pgtags.tags WHERE model = 'joined'", "{Hotel,Own,Pizza,Restaurant}")
	proxied.wantError("own guesses in place_categories", fmt.Sprintf("CALL pgtags.train('hidden', $$"+joined+"$$)", "links"))

	k.exec("UPDATE categories SET parent_id = 3 WHERE name = 'Restaurant'")
	proxied.wantError("its own ancestor", "CALL pgtags.train('circle', 'places')")
}

func TestAJunctionsGuessesSurviveARestore(t *testing.T) {
	k := newDatabase(t, 0).lay(junction)
	k.run(adding(t, "New")...)
	k.database = k.restored()
	k.each("CALL take(1, 'New'); CALL put(1, 'New')")
	k.backfill("undo", "places")
	k.wantHeld("{New} {} {}")
}
