//go:build unix

package e2e

import (
	"encoding/csv"
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// queries give the same rows, by each of the proxy's ways to answer a call.
var queries = map[string]string{
	"column":     "SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places ORDER BY id",
	"expression": "SELECT id, (complete_tags(name, hours, lat, lon, culture))[:] FROM places ORDER BY id",
	"view":       "SELECT id, predicted FROM tagged ORDER BY id",
}

func TestClientsGetTheTagsOfPredict(t *testing.T) {
	t.Parallel()
	// The raw client speaks no SCRAM.
	cluster := pgtest.NewServer(t, postgres.Options{HBA: []string{"host all raw 127.0.0.1/32 password"}})
	url := serve(t, pgtest.NewDatabaseOn(t, cluster)).url
	conn := connect(t, url)
	check(t, demo.Load(t.Context(), conn))
	pgtest.Exec(t, conn, `
		CREATE VIEW tagged AS SELECT id, complete_tags(name, hours, lat, lon, culture) AS predicted FROM places;
		CREATE ROLE raw LOGIN PASSWORD 'raw';
		GRANT SELECT ON places, tagged TO raw`)

	predict := pgtags(t, "predict", "-")
	predict.Stdin = strings.NewReader(demo.PlacesCSV)
	want := lastColumn(t, output(t, predict))
	if distinct := countDistinct(want); distinct < 20 {
		t.Fatalf("predict gives only %d different answers", distinct)
	}

	clients := map[string]func(t *testing.T, query string) [][]string{
		"psql": func(t *testing.T, query string) [][]string {
			return lastColumn(t, output(t, exec.Command(cluster.Program("psql"), "--no-psqlrc", "--csv", "--command", query, url)))
		},
		"pgproto3 simple": func(t *testing.T, query string) [][]string {
			return dialRaw(t, conn.Config()).simple(t, query)
		},
		"pgproto3 extended text": func(t *testing.T, query string) [][]string {
			return dialRaw(t, conn.Config()).extended(t, query, pgtype.TextFormatCode)
		},
		"pgproto3 extended binary": func(t *testing.T, query string) [][]string {
			return dialRaw(t, conn.Config()).extended(t, query, pgtype.BinaryFormatCode)
		},
	}
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
		pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		clients["pgx "+mode.String()] = func(t *testing.T, query string) [][]string {
			rows, _ := conn.Query(t.Context(), query+" OFFSET $1", mode, 0) // CollectRows reports the error.
			tags, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (tags []string, err error) {
				err = row.Scan(nil, &tags)
				return tags, err
			})
			check(t, err)
			return tags
		}
	}

	for client, run := range clients {
		for position, query := range queries {
			t.Run(client+"/"+position, func(t *testing.T) {
				for range 2 { // The second run meets pgx's caches.
					if got := run(t, query); !reflect.DeepEqual(got, want) {
						t.Fatalf("got  %q\nwant %q", got, want)
					}
				}
			})
		}
	}
}

// lastColumn reads the arrays that end the rows of CSV with a header.
func lastColumn(t *testing.T, text string) [][]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	check(t, err)
	var arrays [][]string
	for _, record := range records[1:] {
		arrays = append(arrays, decodeArray(t, pgtype.TextFormatCode, []byte(record[len(record)-1])))
	}
	return arrays
}

func decodeArray(t *testing.T, format int16, value []byte) (tags []string) {
	t.Helper()
	check(t, pgtype.NewMap().Scan(pgtype.TextArrayOID, format, value, &tags))
	return tags
}

func countDistinct(arrays [][]string) int {
	seen := map[string]bool{}
	for _, tags := range arrays {
		seen[fmt.Sprint(tags)] = true
	}
	return len(seen)
}
