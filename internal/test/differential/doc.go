// Package differential tests that the proxy's functions behave as ordinary Postgres
// functions do. It holds only tests.
//
// Each case runs through the proxy, and on plain Postgres in a database where the same
// functions look their answers up in a table. The two must send the same messages (row
// descriptions, rows, counts, errors with their positions, notices and transaction
// states) and leave the same table contents.
//
// # Cases
//
// The files in testdata/queries change nothing, so they also run under other conditions:
// on a standby, as other roles, and so on. After each case in testdata/scripts, the tables
// are compared and testdata/fixture.sql is loaded again. testdata/grammar.txt composes more.
//
// A line "-- case: NAME" starts a case. A statement starts in the first column, and goes on
// while lines are indented. Rows are compared in order if it has an ORDER BY outside all
// parentheses, which must then leave no ties. These comments apply to the next statement:
//
//	-- error: SQLSTATE   it fails, which no other statement may
//	-- needs: FEATURE    it may fail, on both sides alike, if the server lacks "Postgres 15" or "ICU"
//	-- params: JSON      an array of strings and nulls; repeat the line to execute it again
//	-- simple            it goes by the simple protocol, as several statements in one string must
//	-- no sync           in the extended protocol, it shares a Sync with the next statement
//	-- stdin: LINE       a line of data for COPY FROM STDIN
//
// # Running more
//
//	go test ./internal/test/differential -all                     # every query under every condition
//	go test ./internal/test/differential -seed 7 -generated 5000
//	PGTAGS_POSTGRES_BIN=/usr/lib/postgresql/18/bin go test ./internal/test/differential
package differential
