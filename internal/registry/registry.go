// Package registry reads and changes the models that a database stores in schema pgtags.
// The functions of that schema check rights and keep the history; this package opens each
// file on its way in or out, which SQL cannot.
package registry

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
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

// inBinary fetches a model's file in binary and not in hexadecimal, without preparing a named statement.
const inBinary = pgx.QueryExecModeCacheDescribe

// Conn is a connection or a transaction, direct or through the proxy.
type Conn interface {
	Exec(ctx context.Context, sql string, arguments ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, arguments ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, arguments ...any) pgx.Row
	CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error)
}

// Connect opens a connection that works in any database's encoding, and behind PgBouncer.
func Connect(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	config = config.Copy()
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // PgBouncer may not keep prepared statements
	config.RuntimeParams["client_encoding"] = "UTF8"
	return pgx.ConnectConfig(ctx, config)
}

// An Entry is a row of pgtags.models. Its figures are nil for a role that may not predict.
type Entry struct {
	Name         string    `json:"name"`
	Active       bool      `json:"active"`
	Architecture string    `json:"architecture"`
	Tags         *int      `json:"tags"`
	Examples     *int      `json:"examples"`
	MicroF1      *float64  `json:"micro_f1"` // on its own dev rows; nil if it had none
	Threshold    *float64  `json:"threshold"`
	Bytes        *int      `json:"bytes"`
	Checksum     string    `json:"checksum"` // the file's SHA-256
	CreatedAt    time.Time `json:"created_at"`
	CreatedBy    string    `json:"created_by"`
}

// List gives the models, oldest first.
func List(ctx context.Context, conn Conn) ([]Entry, error) {
	// JSON has timestamps in one form, whatever DateStyle is.
	rows, _ := conn.Query(ctx, "SELECT pg_catalog.row_to_json(m) FROM pgtags.models m ORDER BY m.created_at, m.name") // CollectRows reports it
	entries, err := pgx.CollectRows(rows, pgx.RowTo[Entry])
	return entries, withAdvice(err)
}

// Resolve loads a model by name. A blank name is the active model, which at first is the starter.
func Resolve(ctx context.Context, conn Conn, name string) (resolvedName string, m *model.Model, err error) {
	opened, err := openStored(ctx, conn, name)
	return opened.Name, opened.Model, err
}

// Opened is a model with what identifies it.
type Opened struct {
	Name  string
	Model *model.Model
	// Checksum is the SHA-256 of its whole file, by which it is known under any name and to any role.
	Checksum string
}

func openStored(ctx context.Context, conn Conn, name string) (Opened, error) {
	stored, err := download(ctx, conn, name)
	if err != nil {
		return Opened{}, err
	}
	if stored.name == Starter {
		m, err := model.Starter()
		return Opened{Starter, m, stored.checksum}, err
	}
	m, err := model.Parse(stored.file)
	if err != nil {
		return Opened{}, fmt.Errorf("model %q: %w", stored.name, err)
	}
	return Opened{stored.name, m, stored.checksum}, nil
}

// IsPath reports whether a name has a slash or ends in .pgtags, as no stored model's can.
func IsPath(name string) bool {
	return strings.Contains(name, "/") || strings.HasSuffix(name, ".pgtags")
}

// Open is like [Resolve], but reads a file if the name [IsPath].
func Open(ctx context.Context, conn Conn, nameOrPath string) (Opened, error) {
	if IsPath(nameOrPath) {
		m, err := model.Load(nameOrPath)
		if err != nil {
			return Opened{}, err
		}
		sum, err := Checksum(m)
		return Opened{nameOrPath, m, sum}, err
	}
	opened, err := openStored(ctx, conn, nameOrPath)
	if err != nil {
		if _, missing := os.Stat(nameOrPath); missing == nil {
			err = fmt.Errorf("%w (for the file, write ./%s)", err, nameOrPath)
		}
	}
	return opened, err
}

// Pull gives a model's file as it was stored or, to a role that may not train, without its command.
func Pull(ctx context.Context, conn Conn, name string) ([]byte, error) {
	stored, err := download(ctx, conn, name)
	return stored.file, err
}

type storedFile struct {
	name, checksum string
	file           []byte
}

func download(ctx context.Context, conn Conn, name string) (s storedFile, err error) {
	var whole bool
	err = conn.QueryRow(ctx, `
		SELECT name, pgtags.model_file(name), coalesce(m.checksum, ''), pg_catalog.has_table_privilege('pgtags.models', 'INSERT')
		FROM (SELECT coalesce(nullif($1::text, ''), (SELECT model FROM pgtags.active), 'starter') AS name) AS wanted
		LEFT JOIN pgtags.models m USING (name)`, inBinary, strings.Trim(name, " ")).Scan(&s.name, &s.file, &s.checksum, &whole)
	switch {
	case err != nil:
		return storedFile{}, withAdvice(err)
	case s.file == nil:
		// The database may list the starter model of another release.
		s.file, err = starterFile()
		s.checksum = checksum(s.file)
	case !whole:
		// Postgres has checked the file, taken out its command, and left the CRC to us.
		contents := s.file[:len(s.file)-crc32.Size]
		s.file = binary.LittleEndian.AppendUint32(contents, crc32.Checksum(contents, crc32.MakeTable(crc32.Castagnoli)))
	case checksum(s.file) != s.checksum:
		return storedFile{}, fmt.Errorf("model %q is damaged: its checksum does not match", s.name)
	}
	return s, err
}

// Push stores a model file under a new name, unless the file cannot be opened.
func Push(ctx context.Context, conn Conn, name string, file []byte) error {
	original, err := Describe(file)
	if err != nil {
		return err
	}
	described, err := spellForDatabase(ctx, conn, original)
	if err != nil {
		return err
	}
	// Parameters could reach the server's log, and the rows of a binary COPY cannot.
	_, err = conn.CopyFrom(ctx, pgx.Identifier{"pgtags", "model_uploads"}, []string{"name", "file", "description"},
		pgx.CopyFromRows([][]any{{name, file, described}}))
	if err != nil {
		return withAdvice(err)
	}
	var stored bool
	err = conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pgtags.models WHERE name = $1 AND checksum = $2)", name, checksum(file)).Scan(&stored)
	if err == nil && !stored {
		return errors.New("the model was not stored, since triggers are off: set session_replication_role to origin")
	}
	return err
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
	return withAdvice(err)
}

// Rollback undoes the latest activation that still stands, and names the model that is active again.
func Rollback(ctx context.Context, conn Conn) (name string, err error) {
	err = conn.QueryRow(ctx, "SELECT pgtags.rollback()").Scan(&name)
	return name, withAdvice(err)
}

// Delete removes a model that is not active.
func Delete(ctx context.Context, conn Conn, name string) error {
	_, err := conn.Exec(ctx, "SELECT pgtags.delete_model($1)", name)
	return withAdvice(err)
}

// withAdvice adds the next action to an error of Postgres.
func withAdvice(err error) error {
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
