package udf_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// rawRows gives a statement's values as they were sent.
func (c *client) rawRows(statement string, mode pgx.QueryExecMode) [][]string {
	c.t.Helper()
	rows, _ := c.Query(c.t.Context(), expand(statement), mode)
	values, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (values []string, _ error) {
		for _, value := range row.RawValues() {
			values = append(values, fmt.Sprint(value == nil, string(value)))
		}
		return values, nil
	})
	if err != nil {
		c.t.Fatalf("%.200s: %v", statement, err)
	}
	return values
}

func TestCallsStreamInRowsOfAnySize(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	for statement, calls := range map[string]int{
		"SELECT complete_tags(ARGS) AS a, repeat('x', id % 3 * 800000), best_tag(NULL, NULL, NULL, NULL) AS b, NULL::text," +
			" complete_tags(ARGS, threshold => 0) AS c, repeat('y', id % 2 * 1100000)::bytea, best_tag(ARGS) AS d FROM places WHERE id <= 6": 24,
		"SELECT id" + strings.Repeat(", complete_tags(ARGS, threshold => 0)", 1000) + " FROM places WHERE id <= 1": 1000,
		"SELECT complete_tags(ARGS, threshold => 0), best_tag(ARGS) FROM places WHERE id <= 1500":                  3000,
	} {
		// The first mode gets text by the simple protocol, the second text by the extended one, and the third binary.
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeExec, pgx.QueryExecModeDescribeExec} {
			before := s.rows("stream")
			got := c.rawRows(statement, mode)
			if streamed := s.rows("stream") - before; streamed != calls {
				t.Errorf("%.80s, %v: %d calls streamed, want %d", statement, mode, streamed, calls)
			}
			if want := c.rawRows("("+statement+")", mode); !reflect.DeepEqual(got, want) {
				t.Errorf("%.80s, %v: the rows differ from those that do not stream", statement, mode)
			}
		}
	}
}

func TestCallsStreamInCopyLinesOfAnySize(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	copied := func(query, options string) string {
		var out strings.Builder
		if _, err := c.PgConn().CopyTo(t.Context(), &out, expand("COPY ("+query+") TO STDOUT "+options)); err != nil {
			t.Fatalf("%.200s: %v", query, err)
		}
		return out.String()
	}
	for query, calls := range map[string]int{
		"SELECT complete_tags(ARGS) AS a, repeat('x', id % 3 * 524240), best_tag(NULL) AS b, NULL::text," +
			" complete_tags(ARGS, threshold => 0) AS c, repeat('y, ', id % 2 * 400000), best_tag(ARGS) AS d FROM places WHERE id <= 6": 24,
		"SELECT 1" + strings.Repeat(", complete_tags('Bank', threshold => 0)", 1000):              1000,
		"SELECT complete_tags(ARGS, threshold => 0), best_tag(ARGS) FROM places WHERE id <= 1500": 3000,
	} {
		for _, options := range []string{"", "CSV"} {
			before := s.rows("stream")
			got := copied(query, options)
			if streamed := s.rows("stream") - before; streamed != calls {
				t.Errorf("%.80s %s: %d calls streamed, want %d", query, options, streamed, calls)
			}
			if got != copied("("+query+")", options) {
				t.Errorf("%.80s %s: the lines differ from those that do not stream", query, options)
			}
		}
	}
}

func TestOversizedSecretIsNotRead(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	other := migrated(t, pgtest.NewDatabase(t))
	pgtest.Exec(t, other.admin, "UPDATE pgtags.secret SET key = repeat('k', 100000)::bytea")
	config := s.proxied.Copy()
	config.Database = other.direct.Database
	connect(t, config, "").expectError("SELECT lower(best_tag('Bank', NULL, NULL, NULL))", "58000")
}

func TestLargeNoticeWithTheFunctionsCodeReachesTheClient(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.run("DO $$BEGIN RAISE INFO USING ERRCODE = 'PT001', MESSAGE = repeat('x', 5000000); END$$")
	if len(c.notices) != 1 || len(c.notices[0].Message) != 5000000 {
		t.Errorf("got %d notices", len(c.notices))
	}
}

func TestLargeMessageOfAFunctionIsAnswered(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.expect("SELECT pgtags.request('R', repeat('x', 3000000)::bytea, NULL)", "{}")
	// Past the proxy's limit, the function fails and does not wait for ever.
	c.expectError("SELECT pgtags.transmit('R', repeat(repeat('x', 1000), 40000)::bytea)", "58000")
	if len(c.notices) > 0 {
		t.Errorf("the client got %d notices", len(c.notices))
	}
}
