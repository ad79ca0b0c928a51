package backfill

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/table"
)

// LabelsQuery gives the query of a table's places as people have labelled them: without guesses, and with the tags
// that were rejected. Unless names are given, the columns are those that the table's jobs have read.
func LabelsQuery(ctx context.Context, config *pgx.ConnConfig, name string, names table.Names) (query string, err error) {
	s, err := open(ctx, config, 0)
	if err != nil {
		return "", err
	}
	defer s.close()
	p := &plan{options: Options{Table: name, Columns: names}, inputs: map[table.Column]column{}}
	if p.target, err = describe(ctx, s, name); err != nil {
		return "", err
	}
	recorded, err := findStorages(ctx, s, "target = $1::oid", p.oid)
	if err != nil {
		return "", err
	}
	if len(recorded) == 1 && len(names) == 0 {
		p.storage = recorded[0]
	} else if err := p.findColumns(); err != nil {
		return "", err
	}
	if p.storage.KeyColumns == nil {
		p.storage.KeyColumns = []string{} // training needs no key
	}
	err = s.QueryRow(ctx, "SELECT pgtags.labels_sql("+definition+")", p.oid, p.storage.json()).Scan(&query)
	return query, err
}
