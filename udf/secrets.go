package udf

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/singleflight"
)

const (
	connectTimeout = 10 * time.Second
	// maxSecretBytes keeps a database's owner from making the proxy read a table of any size.
	maxSecretBytes = 64 << 10
)

// secrets holds the row of pgtags.secret of each database that has made a call.
type secrets struct {
	upstream *pgconn.Config
	reading  singleflight.Group

	mu         sync.Mutex
	byDatabase map[string][]byte
}

func newSecrets(upstream *pgconn.Config) *secrets {
	return &secrets{upstream: upstream, byDatabase: map[string][]byte{}}
}

func (s *secrets) cached(database string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byDatabase[database]
}

// refresh reads a secret on a connection that it then closes, since one left open would
// block DROP DATABASE.
func (s *secrets) refresh(ctx context.Context, database string) ([]byte, error) {
	_, err, _ := s.reading.Do(database, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
		defer cancel()
		secret, err := s.read(ctx, database)
		if err != nil {
			return nil, fmt.Errorf("read pgtags.secret: %w", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.byDatabase[database] = secret
		return secret, nil
	})
	return s.cached(database), err
}

func (s *secrets) read(ctx context.Context, database string) ([]byte, error) {
	config := s.upstream.Copy()
	config.Database, config.MaxProtocolMessageBodyLen = database, maxSecretBytes
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()

	// A client may own this database. COPY of a table runs none of its owner's code, as
	// a SELECT could through a view, an index or a policy.
	var row secretBuffer
	_, err = conn.CopyTo(ctx, &row, "SET LOCAL row_security = off; SET LOCAL bytea_output = hex; COPY pgtags.secret (key) TO STDOUT (FORMAT csv)")
	if err != nil {
		return nil, err
	}
	// A restore of data alone adds a second row. The functions take the lowest too.
	keys := bytes.Fields(row)
	if len(keys) == 0 {
		return nil, nil
	}
	return hex.AppendDecode(nil, bytes.TrimPrefix(slices.MinFunc(keys, bytes.Compare), []byte(`\x`)))
}

type secretBuffer []byte

func (b *secretBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxSecretBytes {
		return 0, errors.New("the table is too large")
	}
	*b = append(*b, p...)
	return len(p), nil
}
