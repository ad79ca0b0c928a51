package backfill

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/table"
)

// A Source is a table, and what the user says of its columns.
type Source struct {
	Table    string
	Columns  table.Names
	Junction Junction
}

// findStorage gives a table with the storage that its jobs have used. If the source says more, or
// there is not just one, it finds the columns as a job would, and the storage has no ID yet.
func findStorage(ctx context.Context, s session, source Source) (*target, error) {
	t, err := describe(ctx, s, source.Table)
	if err != nil {
		return nil, err
	}
	recorded, err := findStorages(ctx, s, "target = $1::oid", t.oid)
	if err != nil {
		return nil, err
	}
	if len(recorded) == 1 && len(source.Columns) == 0 && source.Junction == (Junction{}) {
		t.storage = recorded[0]
		return t, nil
	}
	t.storage.KeyColumns = []string{}
	p := &plan{target: t, options: Options{Table: source.Table, Columns: source.Columns, Junction: source.Junction}, inputs: map[table.Column]column{}}
	if err := p.findColumns(ctx, s); err != nil || t.storage.Kind != junctionKind {
		return t, err
	}
	err = t.useKey(ctx, s, nil) // links are found by it
	t.storage.ID = 0
	return t, err
}

// Labels are a table's places as people have labelled them: without guesses, and with the tags that were rejected.
type Labels struct {
	Query string
	// AllPlaces is like Query, which may leave out places that have nothing to teach.
	AllPlaces string
	// Parents has those of each category. It is nil unless they are in a junction's table of categories.
	Parents map[string][]string
}

// FindLabels reads only the catalog and the categories.
func FindLabels(ctx context.Context, config *pgx.ConnConfig, source Source) (labels Labels, err error) {
	s, err := open(ctx, config, 0)
	if err != nil {
		return labels, err
	}
	defer s.close()
	t, err := findStorage(ctx, s, source)
	if err != nil {
		return labels, err
	}
	if len(t.storage.KeyColumns) == 0 {
		_ = t.useKey(ctx, s, nil) // a table without a key can be read too, only without ids
		t.storage.ID = 0
	}
	err = s.QueryRow(ctx, "SELECT pgtags.labels_sql(s, false), pgtags.labels_sql(s, true), pgtags.tree_of(s, nullif($3, '')) FROM "+definition+" s",
		t.oid, t.storage.json(), source.Junction.Categories).Scan(&labels.Query, &labels.AllPlaces, &labels.Parents)
	return labels, err
}

// WithoutGuesses gives a query that reads what another does, but for the guesses. It passes warnings on.
func WithoutGuesses(ctx context.Context, config *pgx.ConnConfig, query string, warn func(string)) (string, error) {
	config = config.Copy()
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { warn(notice.Message) }
	conn, err := registry.Connect(ctx, config)
	if err != nil {
		return "", err
	}
	s := session{Conn: conn, readOnly: true}
	defer s.close()
	var hasJobs bool
	if err := s.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'pgtags')").Scan(&hasJobs); err != nil || !hasJobs {
		return query, err
	}
	err = s.transact(ctx, func() error {
		if err := s.exec(ctx, "SET LOCAL lock_timeout TO DEFAULT"); err != nil {
			return err
		}
		return s.QueryRow(ctx, "SELECT pgtags.training_query($1)", query).Scan(&query)
	})
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == pgerrcode.UndefinedFunction && failure.Where == "" {
		return "", errors.New(`schema pgtags is outdated, so the query's guesses cannot be left out: run "pgtags migrate up"`)
	} else if err != nil {
		return "", fmt.Errorf("the query: %w", err)
	}
	return query, nil
}
