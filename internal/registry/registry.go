// Package registry reads and changes the models that a database stores in schema pgtags.
// The functions of that schema check rights and keep the history; this package opens each
// file on its way in or out, which SQL cannot.
package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/model"
)

// Starter is the name of the built-in model in every database.
const Starter = "starter"

// inBinary spares a model's file the trip through hexadecimal, and prepares no named statement.
const inBinary = pgx.QueryExecModeCacheDescribe

// Conn is a connection or a transaction, direct or through the proxy.
type Conn interface {
	Exec(ctx context.Context, sql string, arguments ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, arguments ...any) pgx.Row
}

// Connect opens a connection that works in any database's encoding, and behind PgBouncer.
func Connect(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	config = config.Copy()
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // PgBouncer may not keep prepared statements
	config.RuntimeParams["client_encoding"] = "UTF8"
	return pgx.ConnectConfig(ctx, config)
}

// An Entry is a row of pgtags.models.
type Entry struct {
	Name         string    `json:"name"`
	Active       bool      `json:"active"`
	Architecture string    `json:"architecture"`
	Tags         int       `json:"tags"`
	Examples     int       `json:"examples"`
	MicroF1      *float64  `json:"micro_f1"` // on its own dev rows; nil if it had none
	Threshold    float64   `json:"threshold"`
	Bytes        int       `json:"bytes"`
	Checksum     string    `json:"checksum"` // the file's SHA-256
	CreatedAt    time.Time `json:"created_at"`
	CreatedBy    string    `json:"created_by"`
}

// List gives the models, oldest first.
func List(ctx context.Context, conn Conn) ([]Entry, error) {
	// JSON has timestamps in one form, whatever DateStyle is.
	rows, _ := conn.Query(ctx, "SELECT pg_catalog.row_to_json(m) FROM pgtags.models m ORDER BY m.created_at, m.name") // CollectRows reports it
	entries, err := pgx.CollectRows(rows, pgx.RowTo[Entry])
	return entries, explained(err)
}

// Resolve loads a model by name. A blank name is the active model, which at first is the starter.
func Resolve(ctx context.Context, conn Conn, name string) (resolvedName string, m *model.Model, err error) {
	name, file, err := download(ctx, conn, name)
	if err != nil {
		return "", nil, err
	}
	if file == nil {
		m, err = model.Starter()
	} else if m, err = model.Parse(file); err != nil {
		err = fmt.Errorf("model %q: %w", name, err)
	}
	return name, m, err
}

// IsPath reports whether a name has a slash or ends in .pgtags, as no stored model's can.
func IsPath(name string) bool {
	return strings.Contains(name, "/") || strings.HasSuffix(name, ".pgtags")
}

// Open is like [Resolve], but reads a file if the name [IsPath].
func Open(ctx context.Context, conn Conn, nameOrPath string) (name string, m *model.Model, err error) {
	if IsPath(nameOrPath) {
		m, err = model.Load(nameOrPath)
		return nameOrPath, m, err
	}
	if name, m, err = Resolve(ctx, conn, nameOrPath); err != nil {
		if _, missing := os.Stat(nameOrPath); missing == nil {
			err = fmt.Errorf("%w (for the file, write ./%s)", err, nameOrPath)
		}
	}
	return name, m, err
}

// Pull gives a model's file, as it was stored.
func Pull(ctx context.Context, conn Conn, name string) ([]byte, error) {
	_, file, err := download(ctx, conn, name)
	if err == nil && file == nil {
		return starterFile()
	}
	return file, err
}

// download gives a nil file for the starter model.
func download(ctx context.Context, conn Conn, name string) (resolvedName string, file []byte, err error) {
	var want *string
	err = conn.QueryRow(ctx, `
		SELECT name, pgtags.model_file(name), m.checksum
		FROM (SELECT coalesce(nullif($1::text, ''), (SELECT model FROM pgtags.active), 'starter') AS name) AS wanted
		LEFT JOIN pgtags.models m USING (name)`, inBinary, strings.Trim(name, " ")).Scan(&resolvedName, &file, &want)
	if err != nil {
		return "", nil, explained(err)
	}
	if file != nil && checksum(file) != *want {
		return "", nil, fmt.Errorf("model %q is damaged: its checksum does not match", resolvedName)
	}
	return resolvedName, file, nil
}

// Push stores a model file under a new name, unless the file cannot be opened.
func Push(ctx context.Context, conn Conn, name string, file []byte) error {
	original, err := Describe(file)
	if err != nil {
		return err
	}
	described, err := speltFor(ctx, conn, original)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "SELECT pgtags.store_model($1, $2, $3::text::jsonb)", inBinary, name, file, described)
	return explained(err)
}

// PushFile is like [Push], for the file at a path.
func PushFile(ctx context.Context, conn Conn, name, path string) error {
	// Load names the file in its errors, and does not read all of one that is no model.
	if _, err := model.Load(path); err != nil {
		return err
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return Push(ctx, conn, name, file)
}

// Activate makes a model the default of the database, unless it cannot be opened.
func Activate(ctx context.Context, conn Conn, name string) error {
	if _, _, err := Resolve(ctx, conn, name); err != nil {
		return err
	}
	_, err := conn.Exec(ctx, "SELECT pgtags.activate($1)", name)
	return explained(err)
}

// Rollback undoes the latest activation that still stands, and names the model that is active again.
func Rollback(ctx context.Context, conn Conn) (name string, err error) {
	err = conn.QueryRow(ctx, "SELECT pgtags.rollback()").Scan(&name)
	return name, explained(err)
}

// Delete removes a model that is not active.
func Delete(ctx context.Context, conn Conn, name string) error {
	_, err := conn.Exec(ctx, "SELECT pgtags.delete_model($1)", name)
	return explained(err)
}

// explained adds the next action to an error of Postgres.
func explained(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return err
	case failure.Code == pgerrcode.InvalidSchemaName, failure.Code == pgerrcode.UndefinedTable, failure.Code == pgerrcode.UndefinedFunction:
		return fmt.Errorf(`%w: run "pgtags migrate up" on this database`, err)
	case failure.Hint != "":
		return fmt.Errorf("%w. %s", err, failure.Hint)
	}
	return err
}
