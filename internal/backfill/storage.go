package backfill

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A storage is a row of pgtags.storages: where a table keeps its tags, and what the model reads beside them.
type storage struct {
	// ID is 0 until the table's first job.
	ID         int32                  `json:"id,omitempty"`
	KeyColumns []string               `json:"key_columns"`
	TagsColumn string                 `json:"tags_column"`
	Kind       string                 `json:"kind"`
	Options    map[string]string      `json:"options"`
	Inputs     map[string]storedInput `json:"inputs"`
}

// storageSQL is what pgtags.storage_sql and pgtags.write_sql give. All that depends on the kind of storage is in it.
type storageSQL struct {
	key, inputs, tags, version, writable, write string
	// mostTags is 0 for any number.
	mostTags                  int
	hasEmpty, versionsEachTag bool
	// lackedRights is blank if the role may write.
	lackedRights string
}

// definition is the SQL for a pgtags.storages of table $1, from the JSON in $2.
const definition = "jsonb_populate_record(NULL::pgtags.storages, $2::jsonb || jsonb_build_object('target', $1::oid))"

func (s storage) json() string {
	text, _ := json.Marshal(s) // strings cannot fail
	return string(text)
}

// findStorages gives the latest first.
func findStorages(ctx context.Context, s session, condition string, arguments ...any) ([]storage, error) {
	rows, _ := s.Query(ctx, "SELECT to_json(definition) FROM pgtags.readable_storages WHERE "+condition+" ORDER BY id DESC", arguments...) // CollectRows reports it
	return pgx.CollectRows(rows, pgx.RowTo[storage])
}

// recorded lists the storages that earlier jobs made for the same tags.
func (t *target) recorded(ctx context.Context, s session) ([]storage, error) {
	return findStorages(ctx, s, "target = $1::oid AND tags_column = $2 AND kind = $3 AND options = $4::jsonb", t.oid, t.storage.TagsColumn, t.storage.Kind, t.storage.optionsJSON())
}

func (s storage) optionsJSON() string {
	text, _ := json.Marshal(s.Options) // strings cannot fail
	return string(text)
}

// useStorage fetches the SQL that reads and writes the tags. The key must have been chosen.
func (t *target) useStorage(ctx context.Context, s session) error {
	q := &t.sql
	return s.QueryRow(ctx, `SELECT q.key, q.inputs, q.tags, q.version, coalesce(q.writable, ''), pgtags.write_sql(s), coalesce(q.most_tags, 0), q.has_empty,
			q.tag_version IS NOT NULL, CASE WHEN pgtags.may_write(s) THEN '' ELSE pgtags.write_rights(s) END
		FROM `+definition+" s, pgtags.storage_sql(s) q", t.oid, t.storage.json()).
		Scan(&q.key, &q.inputs, &q.tags, &q.version, &q.writable, &q.write, &q.mostTags, &q.hasEmpty, &q.versionsEachTag, &q.lackedRights)
}

// saveStorage makes sure that the database has the storage, with its inputs.
func (t *target) saveStorage(ctx context.Context, s session) error {
	if err := s.exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('pgtags.storages'), $1::oid::int4)", t.oid); err != nil {
		return err
	}
	recorded, err := t.recorded(ctx, s)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(recorded, func(other storage) bool { return slices.Equal(other.KeyColumns, t.storage.KeyColumns) })
	if index < 0 {
		return s.QueryRow(ctx, `INSERT INTO pgtags.writable_storages (target, first_name, first_oid, key_columns, tags_column, kind, options, inputs)
			SELECT target, (pg_identify_object('pg_class'::regclass, target, 0)).identity, target, key_columns, tags_column, kind, options, inputs
			FROM `+definition+" RETURNING id", t.oid, t.storage.json()).Scan(&t.storage.ID)
	}
	if t.storage.ID = recorded[index].ID; maps.EqualFunc(recorded[index].Inputs, t.storage.Inputs, storedInput.equal) {
		return nil
	}
	changed, err := s.Exec(ctx, `UPDATE pgtags.own_storages SET inputs = (`+definition+`).inputs
		WHERE id = $3 AND NOT EXISTS (SELECT FROM pgtags.backfill_jobs WHERE storage = $3 AND state IN ('unfinished', 'watching'))`,
		t.oid, t.storage.json(), t.storage.ID)
	if err == nil && changed.RowsAffected() == 0 {
		return fmt.Errorf(`another job on %s reads other columns, %v: give the same with --column, or end that job first (see "pgtags backfill jobs")`, t.label, recorded[index].Inputs)
	}
	return err
}

// from is a FROM list of the table, under its own name as a filter may use it, and of the storage's view of each row.
func (t *target) from(sampling string) string {
	return fmt.Sprintf(" FROM %s %s, LATERAL (SELECT %s, %s, %s, %s, %s FROM (SELECT %[1]s.*, %[1]s.xmin) t) pgtags_row (pgtags_key, pgtags_hash, pgtags_tags, pgtags_version, pgtags_values)",
		t.name, sampling, t.sql.key, t.sql.inputs, t.sql.tags, t.sql.version, cmp.Or(t.osm.values, "NULL::text[]"))
}
