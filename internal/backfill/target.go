package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
)

// A target is a table that can be updated by key.
type target struct {
	oid uint32
	// name is qualified and quoted, and label is the name as psql would print it.
	name, label string
	partitioned bool
	// rows is the planner's estimate, 0 if it has none.
	rows, pages int64
	columns     []column

	storage storage
	sql     storageSQL
	// keyParts has, for each key column, the SQL that takes its value from keyMark.
	keyParts []string
	tags     column
	// linkedKey is the key that a junction refers to.
	linkedKey []string
	osm       osmTable
}

type column struct {
	Name, Type string
	// Base is the type beneath a domain, and Category is as in pg_type.
	Base      uint32
	Category  string
	Generated bool
	// PostGIS is the extension's quoted schema if the column is a geometry or a geography, and otherwise blank.
	PostGIS string

	// An expression's Name is its text.
	isExpression bool
	reads        [][]string
}

// A name is taken as it stands if there is such a table, and otherwise as SQL.
const findTable = "coalesce(to_regclass(quote_ident($1)), to_regclass($1))"

const describeTable = `
	SELECT c.oid, format('%I.%I', nspname, relname), c.oid::regclass::text, relkind::text,
		EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
		EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '2'),
		has_table_privilege(c.oid, 'SELECT'), leaves.*
	FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (
		SELECT coalesce(sum(greatest(l.reltuples, 0)::int8), 0)::int8,
			coalesce(sum(pg_relation_size(l.oid)) / current_setting('block_size')::int, 0)::int8
		FROM pg_class l WHERE l.relkind = 'r' AND l.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))) leaves
	WHERE c.oid = ` + findTable

// postGISOfType is the PostGIS of a column whose type is t.
const postGISOfType = `coalesce((SELECT extnamespace::regnamespace::text FROM pg_extension, pg_type b
	WHERE extname = 'postgis' AND b.oid IN (t.oid, t.typbasetype) AND b.typnamespace = extnamespace AND b.typname IN ('geometry', 'geography')), '')`

const describeType = `
	SELECT $1::text, format_type(t.oid, NULL), coalesce(nullif(typbasetype, 0), t.oid), typcategory::text, true, ` + postGISOfType + `
	FROM pg_type t WHERE t.oid = $2`

const describeColumns = `
	SELECT attname::text, format_type(atttypid, atttypmod), coalesce(nullif(typbasetype, 0), t.oid), typcategory::text,
		attgenerated <> '', ` + postGISOfType + `
	FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
	WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

// describeKeys lists the indexes that name each row once, in the order of ORDER BY.
const describeKeys = `
	SELECT array_agg(attname::text ORDER BY n)
	FROM pg_index i, unnest(indkey::int2[], indclass::oid[], indcollation::oid[]) WITH ORDINALITY k (number, class, collation_id, n)
	LEFT JOIN pg_attribute ON attrelid = $1 AND attnum = number
	LEFT JOIN pg_opclass o ON o.oid = class
	WHERE indrelid = $1 AND indisunique AND indisvalid AND indpred IS NULL AND n <= indnkeyatts
	GROUP BY indexrelid, indisprimary
	HAVING bool_and((attnotnull AND attcollation = collation_id AND opcdefault AND opcmethod = 403) IS TRUE)
	ORDER BY indisprimary DESC, count(*), indexrelid`

func describe(ctx context.Context, s session, name string) (*target, error) {
	var (
		t                             target
		kind                          string
		inherited, hasRules, readable bool
	)
	err := s.QueryRow(ctx, describeTable, name).Scan(&t.oid, &t.name, &t.label, &kind, &inherited, &hasRules, &readable, &t.rows, &t.pages)
	switch t.partitioned = kind == "p"; {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, fmt.Errorf("there is no table %s in database %s", name, s.Config().Database)
	case err != nil:
		return nil, fmt.Errorf("table %s: %w", name, err)
	case kind != "r" && !t.partitioned:
		return nil, fmt.Errorf("%s is not an ordinary or partitioned table: name the table that holds its rows", t.label)
	case inherited && !t.partitioned:
		return nil, fmt.Errorf("other tables inherit from %s, so its key is not unique: name each of them in turn", t.label)
	case hasRules:
		return nil, fmt.Errorf("%s has a rule on UPDATE, which backfill could not undo", t.label)
	case !readable:
		return nil, fmt.Errorf("you need SELECT on all of %s", t.label)
	}
	rows, _ := s.Query(ctx, describeColumns, t.oid) // CollectRows reports it
	t.columns, err = pgx.CollectRows(rows, pgx.RowToStructByPos[column])
	return &t, err
}

func (t *target) errType(c column, rule string) error {
	return fmt.Errorf("column %q of %s has type %s, but %s", c.Name, t.label, c.Type, rule)
}

// checkUpdatable follows useKey.
func (t *target) checkUpdatable() error {
	if t.sql.lackedRights != "" {
		return errors.New("you need " + t.sql.lackedRights)
	}
	return nil
}

// useKey picks the key that a job began with. If that is nil, it picks the one by which the record knows the rows, or else the best.
func (t *target) useKey(ctx context.Context, s session, pinned []string) error {
	rows, _ := s.Query(ctx, describeKeys, t.oid) // CollectRows reports it
	keys, err := pgx.CollectRows(rows, pgx.RowTo[[]string])
	if err != nil {
		return err
	}
	if keys, err = t.withOSMID(ctx, s, keys); err != nil {
		return err
	}
	recorded, err := t.recorded(ctx, s)
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key []string) bool {
		return slices.Contains(key, t.tags.Name) || pinned != nil && !slices.Equal(key, pinned) || t.linkedKey != nil && !slices.Equal(key, t.linkedKey)
	})
	switch {
	case len(keys) > 0:
		t.storage.KeyColumns = keys[0]
		for _, other := range slices.Backward(recorded) {
			if slices.ContainsFunc(keys, func(key []string) bool { return slices.Equal(key, other.KeyColumns) }) {
				t.storage.ID, t.storage.KeyColumns = other.ID, other.KeyColumns
			}
		}
		if err := s.QueryRow(ctx, "SELECT pgtags.key_parts($1::oid, $2, $3)", t.oid, t.storage.KeyColumns, keyMark).Scan(&t.keyParts); err != nil {
			return err
		}
		return t.useStorage(ctx, s)
	case pinned != nil:
		return fmt.Errorf("the job knows its rows by (%s), which is no longer a key of %s", strings.Join(pinned, ", "), t.label)
	case t.linkedKey != nil:
		return fmt.Errorf("%s refers to (%s) of %s, which must be NOT NULL", t.tags.Name, strings.Join(t.linkedKey, ", "), t.label)
	case t.partitioned:
		return fmt.Errorf("%s has no primary key: add one, or name each partition in turn", t.label)
	}
	return fmt.Errorf("%s has no primary key, and no unique index on NOT NULL columns: add one, "+
		"such as by ALTER TABLE %[1]s ADD row_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY", t.label)
}

// hold keeps the table's name from meaning another table until the transaction ends.
func (t *target) hold(ctx context.Context, s session) error {
	var same bool
	err := s.QueryRow(ctx, "SELECT to_regclass($1)::oid = $2 AND NOT EXISTS (SELECT FROM ONLY "+t.name+" WHERE false)", t.name, t.oid).Scan(&same)
	if hasCode(err, pgerrcode.UndefinedTable) || err == nil && !same {
		return fmt.Errorf("%s was renamed or dropped: run the command again with its new name", t.label)
	}
	if err != nil || t.storage.Kind != junctionKind {
		return err
	}
	// A junction may look empty to the planner, and yet grow by a chunk while each row's links are looked up.
	return s.exec(ctx, "SET LOCAL enable_seqscan = off")
}
