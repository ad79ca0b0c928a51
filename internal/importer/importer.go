// Package importer loads a table of places into Postgres by COPY, in one transaction.
// It creates the table or adds to it, and never changes or removes a row.
package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/table"
)

// Options say where the rows go.
type Options struct {
	// Table is a name as SQL writes it, with or without a schema.
	Table string
	// SkipExtraColumns leaves out the columns that an existing table lacks, instead of failing.
	SkipExtraColumns bool
	// Progress is told how many rows have been sent so far.
	Progress func(rows int)
}

// Result describes an import that has been committed.
type Result struct {
	Rows int
	// Key is the primary key of a new table, and blank if the table was there before.
	Key string
	// Renamed lists the columns that went in under another name.
	Renamed []Rename
}

// Rename is a column of the file, and the one of the table that it filled.
type Rename struct{ From, To string }

// Import loads all the remaining rows, or none.
func Import(ctx context.Context, conn *pgx.Conn, rows *table.Reader, options Options) (Result, error) {
	var result Result
	err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) (err error) {
		result, err = load(ctx, tx, rows, options)
		return err
	})
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Detail != "" {
		err = fmt.Errorf("%w. %s", err, refusal.Detail)
	}
	return result, err
}

func load(ctx context.Context, tx pgx.Tx, rows *table.Reader, options Options) (Result, error) {
	// The setting is local so that it does not outlive the import behind a pooler.
	if _, err := tx.Exec(ctx, "SET LOCAL client_encoding = 'UTF8'"); err != nil {
		return Result{}, err
	}
	name, existing, err := describe(ctx, tx, options.Table)
	if err != nil {
		return Result{}, err
	}
	var p *plan
	if existing == nil {
		p, err = planNewTable(rows)
		if err == nil {
			_, err = tx.Exec(ctx, p.createStatement(name))
		}
	} else {
		p, err = planAppend(rows, name, existing, options.SkipExtraColumns)
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{Key: p.key, Renamed: p.renamed}
	result.Rows, err = copyRows(ctx, tx.Conn().PgConn(), name, p, rows, options.Progress)
	if err != nil || existing != nil {
		return result, err
	}
	// Building the index afterwards is quicker than keeping it up to date.
	_, err = tx.Exec(ctx, fmt.Sprintf("ALTER TABLE %[1]s ADD PRIMARY KEY (%[2]s); ANALYZE %[1]s", name.Sanitize(), quote(p.key)))
	return result, err
}

// An existingColumn is one that COPY may fill.
type existingColumn struct {
	Name string
	JSON bool
}

const columnsQuery = `
SELECT attname::text, atttypid IN ('pg_catalog.json'::pg_catalog.regtype, 'pg_catalog.jsonb'::pg_catalog.regtype)
FROM pg_catalog.pg_attribute
WHERE attrelid = $1::pg_catalog.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
ORDER BY attnum`

// describe returns nil columns if there is no such table.
func describe(ctx context.Context, tx pgx.Tx, written string) (name pgx.Identifier, columns []existingColumn, err error) {
	var parts []string
	err = tx.QueryRow(ctx, "SELECT pg_catalog.parse_ident($1)", pgx.QueryExecModeExec, written).Scan(&parts)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == pgerrcode.InvalidParameterValue {
		return nil, nil, fmt.Errorf(`%q is not the name of a table: write it as in SQL, such as places, shop.places or "My Places"`, written)
	} else if err != nil {
		return nil, nil, err
	}
	name = parts
	var oid *uint32
	err = tx.QueryRow(ctx, "SELECT pg_catalog.to_regclass($1)::pg_catalog.oid", pgx.QueryExecModeExec, name.Sanitize()).Scan(&oid)
	if err != nil || oid == nil {
		return name, nil, err
	}
	found, _ := tx.Query(ctx, columnsQuery, pgx.QueryExecModeExec, *oid) // its error comes with the rows
	columns, err = pgx.CollectRows(found, pgx.RowToStructByPos[existingColumn])
	return name, columns, err
}

func quote(column string) string { return pgx.Identifier{column}.Sanitize() }
