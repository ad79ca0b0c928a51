package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
)

// The kinds of storage, each of which has an adapter in migrations/functions.
const (
	arrayKind    = "array"
	jsonbKind    = "jsonb"
	textKind     = "text"
	junctionKind = "junction"
	osmKind      = "osm"
)

var kindOfType = map[uint32]string{
	pgtype.TextArrayOID: arrayKind, pgtype.VarcharArrayOID: arrayKind, pgtype.JSONBOID: jsonbKind, pgtype.TextOID: textKind, pgtype.VarcharOID: textKind,
}

// A Junction says how a table's rows are linked to their tags, where foreign keys do not. Each field
// is blank, a table's name, or that and its columns in brackets.
type Junction struct {
	// Links has the place's key and the tag. Categories has a key, a name and perhaps a parent.
	Links, Categories string
}

// findTags chooses between a column and a junction table.
func (p *plan) findTags(ctx context.Context, s session, found *table.Columns) error {
	junction := p.options.Junction
	_, named := p.options.Columns[table.Tags.String()]
	index, err := found.Index(table.Tags)
	switch {
	case junction.Links != "" && named:
		return errors.New("give --junction or --column tags, not both")
	case junction.Links != "":
		return p.useJunction(ctx, s, junction)
	case err != nil:
		return fmt.Errorf("%s: %w", p.label, err)
	case index != table.Absent && !found.Whole(table.Tags):
		return fmt.Errorf("the tags are inside column %q of %s: pgtags needs them in a column of their own", p.columns[index].Name, p.label)
	case index != table.Absent && junction.Categories == "" && (named || kindOfType[p.columns[index].Base] == arrayKind):
		return p.useTags(p.columns[index])
	}
	var likely []string
	if err := s.QueryRow(ctx, "SELECT pgtags.junctions_of($1::oid)::text[]", p.oid).Scan(&likely); err != nil {
		return err
	}
	switch {
	case len(likely) > 1:
		return fmt.Errorf("the tags of %s could be in %s: choose with --junction TABLE, or --column tags=NAME", p.label, strings.Join(likely, " or "))
	case len(likely) == 1 && (index == table.Absent || junction.Categories != ""):
		junction.Links = likely[0]
		return p.useJunction(ctx, s, junction)
	case len(likely) == 1:
		return fmt.Errorf("the tags of %s could be in its column %q or in %s: choose with --column tags=%[2]s or --junction %[3]s", p.label, p.columns[index].Name, likely[0])
	case junction.Categories != "":
		return errors.New("--categories needs --junction TABLE, which links the places to them")
	case index == table.Absent:
		return fmt.Errorf("%s has no column for tags: name it with --column tags=NAME, name a junction table with --junction, or run ALTER TABLE %[1]s ADD tags text[]", p.label)
	}
	return p.useTags(p.columns[index])
}

func (t *target) useTags(c column) error {
	switch {
	case kindOfType[c.Base] == "":
		return t.errType(c, "tags must be text[], a jsonb list, text for a single one, or OpenStreetMap's keys and values in hstore or jsonb")
	case c.Generated:
		return fmt.Errorf("column %q of %s is generated, so it cannot be updated", c.Name, t.label)
	}
	t.tags = c
	t.storage.TagsColumn, t.storage.Kind, t.storage.Options = c.Name, kindOfType[c.Base], map[string]string{}
	return nil
}

func (t *target) useJunction(ctx context.Context, s session, junction Junction) error {
	t.storage.Kind = junctionKind
	err := s.QueryRow(ctx, "SELECT key_columns, tags_column, options FROM pgtags.find_junction($1::oid, $2, nullif($3, ''))",
		t.oid, junction.Links, junction.Categories).Scan(&t.linkedKey, &t.storage.TagsColumn, &t.storage.Options)
	t.tags = column{Name: t.storage.TagsColumn}
	return withoutCode(err)
}

// withoutCode is for an error of pgtags's own functions, whose message says it all.
func withoutCode(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return errors.New(failure.Message)
	}
	return err
}

// junctionNote tells the user what was found. It is blank for a column.
func (t *target) junctionNote() string {
	o := t.storage.Options
	switch {
	case t.storage.Kind != junctionKind:
		return ""
	case o["categories"] == "":
		return fmt.Sprintf("the tags of %s are in %s.%s", t.label, o["links"], o["tag_column"])
	}
	return fmt.Sprintf("the tags of %s are in %s, which links it to %s.%s", t.label, o["links"], o["categories"], o["category_name"])
}

// findUnwritable marks the tags of the vocabulary that the storage has no category for. It is nil if it takes any.
func (p *plan) findUnwritable(ctx context.Context, s session) ([]bool, error) {
	if p.sql.writable == "" {
		return nil, nil
	}
	rows, _ := s.Query(ctx, "SELECT w.tag IS NULL FROM unnest($1::text[]) WITH ORDINALITY v (tag, n) LEFT JOIN ("+p.sql.writable+") w ON w.tag = v.tag ORDER BY n",
		p.vocabulary) // CollectRows reports it
	return pgx.CollectRows(rows, pgx.RowTo[bool])
}

// checkJunction refuses a junction to which none of the model's tags could be added.
func (p *plan) checkJunction(ctx context.Context, s session) error {
	if p.storage.Kind != junctionKind {
		return nil
	}
	if err := s.exec(ctx, "SELECT pgtags.check_junction("+definition+")", p.oid, p.storage.json()); err != nil {
		return withoutCode(err)
	}
	unwritable, err := p.findUnwritable(ctx, s)
	if len(unwritable) > 0 && !slices.Contains(unwritable, false) {
		return fmt.Errorf("%s has none of the tags of model %s, and pgtags adds no categories: train a model on this table, or insert those that you want",
			p.storage.Options["categories"], p.modelName)
	}
	return err
}

// fit leaves out the added tags that the storage has no category or no room for.
func (b *batch) fit(c *change, row *found) {
	if b.storage.Kind == osmKind {
		b.fitOSM(c, row)
	}
	if b.unwritable != nil {
		c.added = slices.DeleteFunc(c.added, func(tag model.ScoredTag) bool { return b.unwritable[tag.Tag] })
	}
	if b.sql.mostTags > 0 {
		c.added = c.added[:min(len(c.added), max(b.sql.mostTags-c.tagCount+len(c.removed), 0))]
	}
}
