package schema

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/secure/precis"
)

// A ServiceRole is a login for the proxy that owns nothing, and so can read nobody's rows.
type ServiceRole struct {
	Name string
	// Password is used only if the role has to be created.
	Password string
}

// ErrNoSuchRole says that a service role is missing, and has no password to be created with.
var ErrNoSuchRole = errors.New("does not exist")

// UpFor is like [Up], and gives a service role what it needs in this database.
func UpFor(ctx context.Context, config *pgx.ConnConfig, service ServiceRole) error {
	return inTransaction(ctx, config, func(tx pgx.Tx) error {
		if err := up(ctx, tx); err != nil {
			return err
		}
		return service.admit(ctx, tx)
	})
}

// CheckService fails unless the login can serve its database. It reports whether the login has
// the owner's rights, which are more than it needs.
func CheckService(ctx context.Context, config *pgx.ConnConfig) (isOwner bool, err error) {
	err = inTransaction(ctx, config, func(tx pgx.Tx) error {
		r, err := rightsOf(ctx, tx, config.User)
		if err == nil && !r.readsSecret {
			err = fmt.Errorf(`role %s cannot read pgtags.secret: as role %s, run "pgtags migrate up --service-role %s"`, r.role, r.owner, config.User)
		}
		isOwner = r.isOwner
		return err
	})
	return isOwner, err
}

// rights are a role's, in an installed schema. The names are quoted for SQL.
type rights struct {
	role, owner, database                            string
	isOwner, connects, readsSecret, ownerSeesReplies bool
}

func rightsOf(ctx context.Context, tx pgx.Tx, role string) (r rights, err error) {
	err = tx.QueryRow(ctx, `
		SELECT quote_ident(role), relowner::regrole::text, quote_ident(current_database()),
		       pg_has_role(role, relowner, 'member'), has_database_privilege(role, current_database(), 'CONNECT'),
		       has_schema_privilege(role, relnamespace, 'USAGE') AND has_column_privilege(role, oid, 'key', 'SELECT'),
		       pg_has_role(relowner, role, 'usage') OR pg_has_role(relowner, 'pg_read_all_stats', 'usage')
		FROM pg_class, CAST($1 AS name) AS role WHERE oid = 'pgtags.secret'::regclass`,
		role).Scan(&r.role, &r.owner, &r.database, &r.isOwner, &r.connects, &r.readsSecret, &r.ownerSeesReplies)
	return r, err
}

func (s ServiceRole) admit(ctx context.Context, tx pgx.Tx) error {
	// An administrator migrates in the owner's role, and needs its own rights back to create a role and make grants.
	if _, err := tx.Exec(ctx, "SET LOCAL role TO DEFAULT"); err != nil {
		return err
	}
	if err := s.createIfMissing(ctx, tx); err != nil {
		return err
	}
	r, err := rightsOf(ctx, tx, s.Name)
	if err != nil {
		return err
	}
	if r.isOwner {
		return fmt.Errorf("role %s has the rights of the schema's owner: choose another as the service role", r.role)
	}
	for _, need := range []struct {
		met   func() bool
		grant string
	}{
		{func() bool { return r.connects }, fmt.Sprintf("GRANT CONNECT ON DATABASE %s TO %s", r.database, r.role)},
		// The functions read the proxy's replies in pg_stat_activity, with their owner's rights.
		{func() bool { return r.ownerSeesReplies }, fmt.Sprintf("GRANT %s TO %s", r.role, r.owner)},
		{func() bool { return r.readsSecret }, fmt.Sprintf("GRANT USAGE ON SCHEMA pgtags TO %s; GRANT SELECT ON pgtags.secret TO %[1]s", r.role)},
	} {
		if need.met() {
			continue
		}
		if _, err := tx.Exec(ctx, need.grant); err != nil {
			return fmt.Errorf("%w: have an administrator run: %s", err, need.grant)
		}
		// Postgres only warns of some grants that it does not make.
		r, err = rightsOf(ctx, tx, s.Name)
		if err != nil {
			return err
		}
		if !need.met() {
			return fmt.Errorf("a grant had no effect: see that role %s has INHERIT, and have an administrator run: %s", r.owner, need.grant)
		}
	}
	return nil
}

func (s ServiceRole) createIfMissing(ctx context.Context, tx pgx.Tx) error {
	var exists bool
	var role, owner string
	err := tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1::name), quote_ident($1::name), relowner::regrole::text
		FROM pg_class WHERE oid = 'pgtags.secret'::regclass`, s.Name).Scan(&exists, &role, &owner)
	if err != nil || exists {
		return err
	}
	if s.Password == "" {
		return fmt.Errorf("role %q %w", s.Name, ErrNoSuchRole)
	}
	verifier, err := scramVerifier(s.Password)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", role, verifier)); isDenied(err) {
		// The message may be logged, so it has no password. An owner that cannot create the role could not join it either.
		return fmt.Errorf("%w: have an administrator run this, and then set the role's password: CREATE ROLE %s LOGIN; GRANT %[2]s TO %s", err, role, owner)
	} else if err != nil {
		return fmt.Errorf("create role %q: %w", s.Name, err)
	}
	return nil
}

// scramVerifier hashes a password as Postgres would (RFC 5802), so that the server's log cannot hold it.
func scramVerifier(password string) (string, error) {
	const iterations = 4096
	// Like Postgres and its drivers, use a password as it is if it cannot be normalised.
	if normalised, err := precis.OpaqueString.String(password); err == nil {
		password = normalised
	}
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	if err != nil {
		return "", err
	}
	key := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(key("Server Key"))), nil
}
