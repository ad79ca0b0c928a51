package backfill

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
)

// osmIDs are the names that osm2pgsql gives an element's id. It makes no primary key, since one element may get several rows.
var osmIDs = [][]string{{"osm_type", "osm_id"}, {"osm_id"}, {"node_id"}, {"way_id"}, {"area_id"}, {"relation_id"}}

// An osmTable is what a job needs besides storageSQL for a table of OpenStreetMap's keys and values.
type osmTable struct {
	// values is the SQL of pgtags.osm_read_sql.
	values string
	terms  map[string]osmTerm
}

type osmTerm struct {
	// Key is an index into pgtags.osm_keys.
	Key   int
	Value string
	// TakesSeveral says that the key may have other values beside this one.
	TakesSeveral bool
}

func (t *target) osmID() []string {
	names := t.columnNames()
	for _, id := range osmIDs {
		if !slices.ContainsFunc(id, func(name string) bool { return !slices.Contains(names, name) }) {
			return id
		}
	}
	return nil
}

// findOSM reports whether the column of tags holds OpenStreetMap's keys and values. If so, it becomes the
// storage, and the name and hours are read from it unless they have columns of their own.
func (p *plan) findOSM(ctx context.Context, s session) (isOSM bool, err error) {
	name, given := p.options.Columns[table.Tags.String()]
	if !given {
		name = table.Tags.String()
	}
	index := table.IndexOf(p.columnNames(), name)
	switch {
	case p.options.Junction.Links != "":
		return false, nil
	case index == table.Absent && !given && p.osmID() != nil && slices.Contains(p.columnNames(), "z_order"):
		return false, fmt.Errorf("%s has no column for tags, so it lacks keys such as cuisine: load it again with osm2pgsql --hstore", p.label)
	case index == table.Absent || p.columns[index].Generated:
		return false, nil
	}
	tags := p.columns[index]
	var hstore *string
	err = s.QueryRow(ctx, "SELECT pgtags.holds_osm($1::oid, $2), pgtags.hstore_schema($3::oid)::text", p.oid, tags.Name, tags.Base).Scan(&isOSM, &hstore)
	if err != nil || !isOSM {
		return false, err
	}
	operator := "->>"
	if hstore != nil {
		operator = "OPERATOR(" + *hstore + ".->)"
	}
	p.tags = tags
	p.storage.TagsColumn, p.storage.Kind, p.storage.Options = tags.Name, osmKind, map[string]string{}

	names := table.Names{}
	for role, key := range map[table.Column]string{table.Name: "name", table.Hours: "opening_hours"} {
		if slices.Contains(p.columnNames(), key) {
			names[role.String()] = key
			continue
		}
		text := fmt.Sprintf("%s %s '%s'", quote(tags.Name), operator, key)
		p.columns = append(p.columns, column{Name: text, Base: pgtype.TextOID, Category: "S", isExpression: true, reads: [][]string{{tags.Name, key}}})
		names[role.String()] = text
	}
	maps.Copy(names, p.options.Columns)
	p.options.Columns = names
	return true, nil
}

const hasPlainIndex = `
	SELECT EXISTS (
		SELECT FROM pg_index i JOIN pg_class c ON c.oid = indexrelid JOIN pg_am m ON m.oid = relam
		WHERE indrelid = $1 AND indisvalid AND indpred IS NULL AND amname = 'btree' AND $2::text[] = ARRAY(
			SELECT attname::text COLLATE "default" FROM unnest(indkey::int2[]) WITH ORDINALITY k (number, n)
			LEFT JOIN pg_attribute ON attrelid = $1 AND attnum = number WHERE n <= cardinality($2::text[]) ORDER BY n))`

// withOSMID puts the element's id before the table's keys, since it stays the same when osm2pgsql updates a row.
func (t *target) withOSMID(ctx context.Context, s session, keys [][]string) ([][]string, error) {
	id := t.osmID()
	if t.storage.Kind != osmKind || id == nil {
		return keys, nil
	}
	var indexed, hasNulls bool
	if err := s.QueryRow(ctx, hasPlainIndex, t.oid, id).Scan(&indexed); err != nil {
		return nil, err
	}
	if indexed {
		query := fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE %s IS NULL)", t.name, strings.Join(id, " IS NULL OR "))
		if err := s.QueryRow(ctx, query).Scan(&hasNulls); err != nil {
			return nil, err
		}
	}
	switch {
	case indexed && !hasNulls:
		return append([][]string{id}, keys...), nil
	case len(keys) > 0:
		return keys, nil
	case hasNulls:
		return nil, fmt.Errorf("%s has no primary key, and rows without %s: delete them, or give them one", t.label, strings.Join(id, " or "))
	}
	return nil, fmt.Errorf("%s has no index on its ids, which osm2pgsql makes only with --slim: run CREATE INDEX ON %[1]s (%s)", t.label, strings.Join(id, ", "))
}

// loadOSM fetches the SQL that reads a place's keys, and the term of each tag. The table's key must have been chosen.
func (p *plan) loadOSM(ctx context.Context, s session) error {
	if p.storage.Kind != osmKind {
		return nil
	}
	return s.QueryRow(ctx, `SELECT pgtags.osm_read_sql(`+definition+`), json_object_agg(tag,
		json_build_object('key', array_position(pgtags.osm_keys(), key) - 1, 'value', value, 'takesSeveral', pgtags.osm_has_room(key, value)))
		FROM pgtags.osm_terms WHERE status = 'canonical'`, p.oid, p.storage.json()).Scan(&p.osm.values, &p.osm.terms)
}

// checkKinds refuses a table whose style has moved amenity and the like out of the tags, so that they all seem to be missing.
func (p *plan) checkKinds(ctx context.Context, s session) error {
	const fewestPlaces = 20
	if p.storage.Kind != osmKind {
		return nil
	}
	sample, err := p.sample(ctx, s, "num_nonnulls(VARIADIC trim_array(pgtags_values, 1)) = 0", "cardinality(pgtags_values) > 0")
	if err != nil {
		return err
	}
	without := 0
	for _, row := range sample.Rows {
		without += int(row[0][0])
	}
	if without < fewestPlaces || 2*without <= len(sample.Rows) {
		return nil
	}
	return fmt.Errorf("%d of %d sampled places in %s have no key such as amenity or shop, so pgtags would propose values that mappers may have set. "+
		"Let the style keep those keys in %q, or add --allow-other-tags", without, len(sample.Rows), p.label, p.tags.Name)
}

// fitOSM leaves out the added tags that have no term, or whose key has a mapper's value or no room for another.
func (b *batch) fitOSM(c *change, row *found) {
	taken := map[int]bool{}
	c.added = slices.DeleteFunc(c.added, func(tag model.ScoredTag) bool {
		term, found := b.osm.terms[b.vocabulary[tag.Tag]]
		if !found || taken[term.Key] || !b.hasRoom(c, row, term) {
			return true
		}
		taken[term.Key] = !term.TakesSeveral
		return false
	})
}

// hasRoom reports whether a term can be added without touching a mapper's value. Each value that its key has now
// must be a guess that this change removes or, if the key takes several, one that pgtags wrote.
func (b *batch) hasRoom(c *change, row *found, term osmTerm) bool {
	values := row.osmValues[term.Key]
	if values == nil {
		return true
	}
	for value := range strings.SplitSeq(*values, ";") {
		makesRoom := func(p proposal) bool {
			own, found := b.osm.terms[p.tag]
			joins := term.TakesSeveral && (p.status == guess || p.status == accepted)
			return found && own.Key == term.Key && own.Value == value && (joins || slices.Contains(c.removed, p.tag))
		}
		if !slices.ContainsFunc(row.proposals, makesRoom) {
			return false
		}
	}
	return true
}

func readOSMValues(array []byte) []*string {
	values := make([]*string, 0, lengthOf(array))
	for element := range elementsOf(array) {
		if values = append(values, nil); element != nil {
			values[len(values)-1] = new(string(element))
		}
	}
	return values
}
