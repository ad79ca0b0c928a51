// Package channel tests the channel between a backend and the real pgtags program from outside:
// by public SQL, flags, /metrics, /readyz and what Postgres shows. It holds only tests. Those
// that need PgBouncer, pg_repack or Postgres's contributed modules have the build tag compat.
package channel
