// Package compat tests the real pgtags program with other people's: drivers, pg_dump,
// PgBouncer, HAProxy, Spark, Superset, Compose, shells and the release archive under the
// build tag compat, and PostgreSQL's regression suite under the tag regress. It holds only
// tests. install.sh installs what they need, and check.sh does that and runs one.
//
// Each driver runs in a small program under testdata, which connects as the PG* variables
// say and then serves requests from its standard input, one a line, with tabs between:
//
//	query   SQL SUFFIX THRESHOLD ID       prints a line for each row: its id, then its tags
//	execute SQL SUFFIX THRESHOLD ID       prints the number of rows changed
//	batch   SQL SUFFIX THRESHOLD ID...    executes once for each id, and prints nothing
//
// The values after SQL are its three parameters. An empty line ends each reply, and by
// then the work is committed.
package compat
