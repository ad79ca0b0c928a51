package backfill_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A layout is one way to keep the tags of table places, whose rows are known by n.
type layout struct {
	// create makes the tables. Function tags_of(n) is the query held, and procedures put(n, tag) and take(n, tag) are a person's edits.
	create, held, put, take string
	// tables are those that a job must leave as it found them.
	tables []string
	flags  []string
	// single says that a row has room for one tag.
	single bool
	// hasParents says that the categories put Pizza below Restaurant.
	hasParents bool
}

const categoryNames = "unnest('{New,Own,Pizza,Restaurant,Hotel,Bank,Pharmacy}'::text[])"

func inColumn(definition, held, put, take string) layout {
	return layout{
		create: "CREATE TABLE places (n int PRIMARY KEY, name text, phone text, " + definition + ")", tables: []string{"places"},
		held: "SELECT " + held + " FROM places WHERE n = $1", put: "UPDATE places SET " + put + " WHERE n = $1", take: "UPDATE places SET " + take + " WHERE n = $1",
		single: strings.HasPrefix(definition, "category"),
	}
}

var junction = layout{
	create: `CREATE TABLE places (n int PRIMARY KEY, name text, phone text);
		CREATE TABLE users (id int PRIMARY KEY, name text);
		CREATE TABLE reviews (n int REFERENCES places, author int REFERENCES users);
		CREATE TABLE categories (id serial PRIMARY KEY, slug text, name text NOT NULL, parent_id int REFERENCES categories);
		CREATE TABLE place_categories (place_id bigint REFERENCES places ON DELETE CASCADE ON UPDATE CASCADE, category_id int REFERENCES categories,
			added_by int REFERENCES users, PRIMARY KEY (place_id, category_id));
		INSERT INTO categories (name) SELECT ` + categoryNames + `;
		UPDATE categories SET parent_id = (SELECT id FROM categories WHERE name = 'Restaurant') WHERE name IN ('Pizza', 'Own')`,
	hasParents: true,
	held:       "SELECT name FROM place_categories JOIN categories ON id = category_id WHERE place_id = $1",
	put:        "INSERT INTO place_categories SELECT $1, id FROM categories WHERE name = $2",
	take:       "DELETE FROM place_categories USING categories WHERE id = category_id AND place_id = $1 AND name = $2",
	tables:     []string{"places", "categories", "place_categories"},
}

var layouts = map[string]layout{
	"array":          inColumn("tags text[]", "unnest(tags)", "tags = tags || $2", "tags = array_remove(tags, $2)"),
	"jsonb":          inColumn("tags jsonb", "jsonb_array_elements_text(tags)", "tags = coalesce(tags, '[]') || to_jsonb($2)", "tags = tags - $2"),
	"jsonb not null": inColumn("tags jsonb NOT NULL DEFAULT 'null'", "jsonb_path_query(tags, 'strict $[*]', silent => true) #>> '{}'", "tags = to_jsonb(ARRAY[$2])", "tags = tags - $2"),
	"text":           inColumn("category varchar(40)", "category", "category = $2", "category = nullif(category, $2)"),
	"text not null":  inColumn("category text NOT NULL DEFAULT ''", "nullif(category, '')", "category = $2", "category = replace(category, $2, '')"),
	"junction":       junction,
	"junction of names": {
		create: `CREATE TABLE places (n int PRIMARY KEY, name text, phone text) PARTITION BY HASH (n);
			CREATE TABLE even PARTITION OF places FOR VALUES WITH (MODULUS 2, REMAINDER 0);
			CREATE TABLE odd PARTITION OF places FOR VALUES WITH (MODULUS 2, REMAINDER 1);
			CREATE TABLE "PlaceTag" (key int REFERENCES places ON DELETE CASCADE, tag varchar(40)); CREATE INDEX ON "PlaceTag" (key)`,
		held: `SELECT tag FROM "PlaceTag" WHERE key = $1`, put: `INSERT INTO "PlaceTag" VALUES ($1, $2)`, take: `DELETE FROM "PlaceTag" WHERE key = $1 AND tag = $2`,
		tables: []string{"places", `"PlaceTag"`},
	},
	"junction without foreign keys": {
		create: `CREATE TABLE places (n int PRIMARY KEY, name text, phone text); CREATE SCHEMA "odd %s";
			CREATE TABLE "odd %s".locked ("A %I" int, value uuid, UNIQUE ("A %I", value));
			CREATE TABLE "odd %s".wanted (key uuid PRIMARY KEY DEFAULT gen_random_uuid(), "it's" text, note text, up uuid);
			INSERT INTO "odd %s".wanted ("it's") SELECT ` + categoryNames + `;
			UPDATE "odd %s".wanted w SET up = p.key FROM "odd %s".wanted p WHERE (w."it's", p."it's") = ('Pizza', 'Restaurant')`,
		hasParents: true,
		held:       `SELECT "it's" FROM "odd %s".locked JOIN "odd %s".wanted ON key = value WHERE "A %I" = $1`,
		put:        `INSERT INTO "odd %s".locked SELECT $1, key FROM "odd %s".wanted WHERE "it's" = $2`,
		take:       `DELETE FROM "odd %s".locked USING "odd %s".wanted WHERE key = value AND "A %I" = $1 AND "it's" = $2`,
		tables:     []string{"places", `"odd %s".locked`, `"odd %s".wanted`},
		flags:      []string{"--junction", `"odd %s".locked(A %I, value)`, "--categories", `"odd %s".wanted(KEY, "it's", up)`},
	},
}

// A kept database has places in some layout.
type kept struct {
	database
	layout
}

// lay starts afresh, with three places called Inn that have no tags.
func (db database) lay(l layout) kept {
	db.Helper()
	db.exec(`DELETE FROM pgtags.storages; DROP SCHEMA IF EXISTS "odd %s" CASCADE;
		DROP TABLE IF EXISTS places, users, reviews, categories, place_categories, "PlaceTag" CASCADE;` + l.create + `;
		INSERT INTO places (n, name) SELECT generate_series(1, 3), 'Inn'`)
	db.exec(fmt.Sprintf(`CREATE OR REPLACE FUNCTION tags_of(int) RETURNS text[] LANGUAGE sql AS $$ SELECT ARRAY(SELECT tag::text FROM (%s) t (tag) WHERE tag IS NOT NULL ORDER BY 1) $$;
		CREATE OR REPLACE PROCEDURE put(int, text) LANGUAGE sql AS $$ %s $$; CREATE OR REPLACE PROCEDURE take(int, text) LANGUAGE sql AS $$ %s $$`, l.held, l.put, l.take))
	return kept{db, l}
}

// run takes the arguments of backfill.
func (k kept) run(arguments ...string) string {
	k.Helper()
	return k.backfill(slices.Concat(arguments, k.flags)...)
}

func (k kept) wantHeld(want string) {
	k.Helper()
	k.want("SELECT string_agg(tags_of(n)::text, ' ' ORDER BY n) FROM places", want)
}

func (k kept) contents() (all string) {
	for _, table := range k.tables {
		all += k.text("SELECT array_agg(t::text ORDER BY t::text) FROM " + table + " t")
	}
	return all
}

func (k kept) wantContents(want string) {
	k.Helper()
	if got := k.contents(); got != want {
		k.Errorf("the tables hold\n%s, want\n%s", got, want)
	}
}

var storageSuite = map[string]func(kept){
	"backfill and undo": func(k kept) {
		k.exec("UPDATE places SET name = NULL WHERE n = 3; CALL put(2, 'Own')")
		before := k.contents()
		want, count := "{New} {New,Own} {}", "2 tags added"
		if k.single {
			want, count = "{New} {Own} {}", "1 tag added"
		}
		wantText(k.T, k.run(adding(k.T, "New", "--dry-run")...), count)
		k.wantContents(before)
		wantText(k.T, k.run(adding(k.T, "New", "--chunk-rows=2")...), count)
		k.wantHeld(want)
		wantText(k.T, k.run(adding(k.T, "New")...), "0 changed")
		k.exec("UPDATE places SET phone = '1'; UPDATE places SET phone = NULL")
		k.backfill("undo", "places")
		k.wantContents(before)
		k.want("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'pgtags%'", "0")
	},
	"suggestions and verdicts": func(k kept) {
		before := k.contents()
		wantText(k.T, k.run(adding(k.T, "New", "--suggest")...), "3 tags suggested")
		k.wantContents(before)
		k.want("SELECT count(*) FROM pgtags.suggestions WHERE name = 'Inn' AND tag = 'New'", "3")
		k.exec("SELECT pgtags.accept('places', 1, 'New'), pgtags.reject('places', 2, 'New')")
		k.run(adding(k.T, "New")...)
		k.wantHeld("{New} {} {New}")
		k.want(statuses, "1:New:accepted 2:New:rejected 3:New:guess")
		k.exec("SELECT pgtags.reject('places', 3, 'New')")
		k.wantHeld("{New} {} {}")
		k.exec("SELECT pgtags.undo_decision_where('places', 'key <> ''2''')")
		k.want(statuses, "1:New:suggested 2:New:rejected 3:New:guess")
		k.backfill("undo", "places", "--job", k.text("SELECT max(job) FROM pgtags.backfill_jobs"))
		k.wantContents(before)
	},
	"a removed guess stays away": func(k kept) {
		for _, flag := range []string{"--trigger", "--no-trigger"} {
			k := k.lay(k.layout)
			k.run(adding(k.T, "New", flag)...)
			k.exec("CALL take(1, 'New'); SELECT pgtags.accept('places', 2, 'New')")
			wantText(k.T, k.run(adding(k.T, "New", flag)...), "0 tags added")
			k.want(statuses, "1:New:rejected 2:New:accepted 3:New:guess")
			k.want("SELECT decided_by IS NOT NULL FROM pgtags.proposals WHERE key = '1'", fmt.Sprint(flag == "--trigger"))
			k.backfill("undo", "places")
			k.wantHeld("{} {New} {}")
		}
	},
	"a person's tag is kept": func(k kept) {
		for _, flag := range []string{"--trigger", "--no-trigger"} {
			k := k.lay(k.layout)
			k.run(adding(k.T, "New", flag)...)
			k.each("CALL take(1, 'New'); CALL put(1, 'New')")
			k.exec("CALL take(2, 'New'); DELETE FROM places WHERE n = 2; INSERT INTO places (n, name) VALUES (2, 'Inn'); CALL put(2, 'New')")
			k.backfill("undo", "places")
			k.wantHeld("{New} {New} {}")
		}
	},
	"a reloaded table is people's": func(k kept) {
		k.run(adding(k.T, "New")...)
		k.exec("TRUNCATE " + strings.Join(slices.DeleteFunc(slices.Clone(k.tables), func(name string) bool { return name == "categories" || strings.HasSuffix(name, "wanted") }), ", ") + " CASCADE")
		k.exec("INSERT INTO places (n, name) SELECT generate_series(1, 3), 'Inn'; CALL put(1, 'New')")
		k.backfill("undo", "places")
		k.wantHeld("{New} {} {}")
		k.run(adding(k.T, "New")...)
		k.wantHeld("{New} {New} {New}")
	},
	"guesses follow the row": func(k kept) {
		k.exec("UPDATE places SET name = 'Hotel Adler'")
		k.run("places")
		k.exec("SELECT pgtags.accept('places', 3, 'Hotel'); UPDATE places SET name = CASE n WHEN 2 THEN 'Hotel Luna' ELSE 'City Pharmacy' END")
		k.run("places", "--top-k=1")
		k.wantHeld("{Pharmacy} {Hotel} {Hotel}")
		k.want(statuses, "1:Pharmacy:guess 2:Hotel:guess 3:Hotel:accepted")
		k.backfill("undo", "places")
		k.wantHeld("{} {} {Hotel}")
	},
	"an edit between read and write is kept": func(k kept) {
		resume := k.pauseAt(3, func(filter string) { k.run(adding(k.T, "New", filter)...) })
		k.exec("CALL put(1, 'New'); UPDATE places SET name = NULL WHERE n = 2")
		resume()
		k.wantHeld("{New} {} {New}")
		k.want(statuses, "3:New:guess")
	},
	"watch": func(k kept) {
		before := k.contents()
		k.exec("UPDATE places SET name = 'Hotel Adler'")
		_, stop := k.watch(append([]string{"places", "--workers=1"}, k.flags...)...)
		k.await(drained)
		k.exec("INSERT INTO places (n, name) VALUES (4, 'Hotel Luna'); UPDATE places SET name = 'City Pharmacy' WHERE n = 1")
		k.await(drained)
		stop()
		k.wantHeld("{Pharmacy} {Hotel} {Hotel} {Hotel}")
		k.exec("CALL take(4, 'Hotel')")
		k.want("SELECT backlog FROM pgtags.watches", "1")
		k.mustRun("watch", "stop", "places")
		k.backfill("undo", "places")
		k.exec("DELETE FROM places WHERE n = 4; UPDATE places SET name = 'Inn'")
		k.wantContents(before)
		k.want("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'pgtags%'", "0")
	},
	"training learns only people's tags": func(k kept) {
		k.exec(`INSERT INTO places (n, name) SELECT n, 'Inn ' || n FROM generate_series(4, 43) n;
			DO $$ BEGIN FOR n IN 4 .. 43 LOOP CALL put(n, CASE n % 2 WHEN 0 THEN 'Pizza' ELSE 'Bank' END); END LOOP; END $$`)
		path, proxied := filepath.Join(k.TempDir(), "mine.pgtags"), k.proxied()
		train := func(name string, flags ...string) {
			k.Helper()
			k.mustRun(append([]string{"train", "--table=places", "--epochs=1", "--out", path}, flags...)...)
			k.mustRun("models", "push", name, path)
		}
		train("before", k.flags...)
		if k.flags == nil {
			proxied.exec("CALL pgtags.train('before in SQL', 'places', epochs => 1)")
		}
		k.run(adding(k.T, "New")...)
		train("after", k.flags...)
		proxied.exec("CALL pgtags.train('after in SQL', 'places', epochs => 1)")
		k.want("SELECT string_agg(DISTINCT tag, ' ') FROM pgtags.tags WHERE model <> 'starter'", "Bank Pizza")
		k.want("SELECT array_agg(DISTINCT examples) FROM pgtags.models WHERE name <> 'starter'", "{40}")
		if k.hasParents {
			k.want("SELECT bool_and(parent IS NOT DISTINCT FROM 'Restaurant') FROM pgtags.tags WHERE tag = 'Pizza' AND model IN ('before', 'after')", "true")
		}
		k.exec("SELECT pgtags.delete_model(name) FROM pgtags.models WHERE name <> 'starter'")
	},
	"a trigger that drops the tag is noticed": func(k kept) {
		k.exec(`CREATE OR REPLACE FUNCTION keep_first() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			RETURN CASE WHEN NEW::text LIKE '(1,%' THEN OLD ELSE NEW END; END $$`)
		for _, table := range k.tables {
			k.exec("CREATE TRIGGER keep_first BEFORE INSERT OR UPDATE ON " + table + " FOR EACH ROW EXECUTE FUNCTION keep_first()")
		}
		wantText(k.T, k.run(adding(k.T, "New")...), "2 changed, 1 rejected")
		k.want(statuses, "2:New:guess 3:New:guess")
	},
	"a locked row waits its turn": func(k kept) {
		other := k.another()
		other.exec("BEGIN; UPDATE places SET phone = '1' WHERE n = 1")
		finished := make(chan string)
		go func() { finished <- k.run(adding(k.T, "New", "--no-trigger")...) }()
		k.await("tags_of(3) = '{New}'")
		other.exec("COMMIT")
		wantText(k.T, <-finished, "3 tags added")
		k.wantHeld("{New} {New} {New}")
	},
}

func TestEveryKindOfStorage(t *testing.T) {
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newDatabase(t, 0)
			for name, test := range storageSuite {
				t.Run(name, func(t *testing.T) { test(db.in(t).lay(l)) })
			}
		})
	}
}

// spell writes a person's edit as a statement of its own, as the triggers need to know an append.
func spell(edit string, n int, tag string) string {
	return strings.NewReplacer("$1", fmt.Sprint(n), "$2", "'"+tag+"'::text").Replace(edit)
}

func TestRandomEditsEndAlikeInEveryKind(t *testing.T) {
	const steps, places = 60, 5
	names := []string{"Hotel Adler", "City Pharmacy", "Pizzeria Roma", "Banca Intesa", ""}
	tags := []string{"Hotel", "Pharmacy", "Pizza", "Restaurant", "Bank", "Own"}
	const state = `SELECT string_agg(tags_of(n)::text, ' ' ORDER BY n) || ' ' ||
		(SELECT coalesce(string_agg(concat_ws(':', key, tag, status), ' ' ORDER BY key, tag), '') FROM pgtags.proposals) FROM places`
	var all []kept
	for _, name := range []string{"array", "jsonb", "junction"} {
		k := newDatabase(t, 0).lay(layouts[name])
		// Nobody edits the last, whose guess keeps the triggers in place.
		k.exec("INSERT INTO places (n, name) VALUES (4, 'Pizzeria Roma'), (5, 'Hotel Adler'), (6, 'Hotel Adler')")
		k.exec("DO $$ BEGIN INSERT INTO categories (name) SELECT tag FROM pgtags.tags EXCEPT SELECT name FROM categories; EXCEPTION WHEN undefined_table THEN END $$")
		k.run("places")
		all = append(all, k)
	}
	random := rand.New(rand.NewPCG(uint64(*firstSeed), 1))
	for step := range steps {
		n, tag, name, action := 1+random.IntN(places), tags[random.IntN(len(tags))], names[random.IntN(len(names))], random.IntN(12)
		for _, k := range all {
			holds := k.text(spell("SELECT $2 = ANY (tags_of($1))", n, tag)) == "true"
			switch {
			case action < 2:
				k.run("places", "--workers=1", fmt.Sprint("--suggest=", action == 0))
			case action < 5:
				k.exec(spell("UPDATE places SET name = $2 WHERE n = $1", n, name))
			case action < 8:
				k.exec(spell("SELECT pgtags."+[]string{"accept", "reject", "undo_decision"}[action-5]+"('places', $1, $2)", n, tag))
			case holds:
				k.exec(spell(k.take, n, tag))
			default:
				k.exec(spell(k.put, n, tag))
			}
		}
		want := all[0].text(state)
		for _, k := range all[1:] {
			if got := k.text(state); got != want {
				t.Fatalf("after step %d, action %d on %d with %s, %s have\n%s, and an array has\n%s", step, action, n, tag, k.tables, got, want)
			}
		}
	}
}

func TestJSONThatIsNoListOfStringsIsLeftAlone(t *testing.T) {
	k := newDatabase(t, 0).lay(layouts["jsonb"])
	k.exec(`UPDATE places SET tags = (ARRAY['{"a": 1}', '"Cafe"', '[{"name": "Cafe"}]'])[n]::jsonb`)
	k.wantRefusal("does not hold lists of strings", "places")
	k.exec(`INSERT INTO places (n, name, tags) VALUES (4, 'Inn', '["b", "a\\\"", "b"]'), (5, 'Inn', '[]'), (6, 'Inn', NULL), (7, 'Inn', '[["Cafe"]]')`)
	before := k.contents()
	wantText(t, k.run(adding(t, "New")...), "3 changed, 4 rejected")
	wantText(t, k.backfill("rejects", "places"), "not a list of strings")
	k.want("SELECT tags FROM places WHERE n = 4", `["b", "a\\\"", "b", "New"]`)
	k.want("SELECT array_agg(t::text ORDER BY t::text) FROM pgtags.without_guesses(NULL::places) t", before)
	k.wantError("not a list of strings", "SELECT pgtags.accept('places', 1, 'New')")
	k.backfill("undo", "places")
	k.wantContents(before)
}

func TestATextColumnHoldsOneTag(t *testing.T) {
	k := newDatabase(t, 0).lay(layouts["text"])
	k.exec("UPDATE places SET name = 'Pizzeria Roma', category = CASE n WHEN 2 THEN '' END; INSERT INTO places VALUES (4, 'Zzyzx', NULL, ''), (5, 'Zzyzx', NULL, NULL)")
	before := k.contents()
	wantText(t, k.run("places"), "3 changed, 0 rejected; 3 tags added")
	k.want("SELECT array_agg(t::text ORDER BY t::text) FROM pgtags.without_guesses(NULL::places) t", before)
	k.wantError("room for one tag", "SELECT pgtags.accept('places', 1, 'Bank')")
	k.exec("SELECT pgtags.reject('places', n, category) FROM places WHERE n = 1")
	k.want("SELECT category FROM places WHERE n = 1", "NULL")
	k.backfill("undo", "places")
	k.wantContents(before)
	k.run("places")
	k.want("SELECT array_agg(DISTINCT category) FROM places WHERE n <= 3", "{Pizza,Restaurant}")
}
