// Package soak runs mixed work through the real pgtags program while faults strike, under
// the build tag soak. It holds only tests, and needs Linux.
//
// Two proxies serve one Postgres: one with TLS, and one with none. Flags add clients, and
// put PgBouncer and a delay behind the proxies. Every row that a client receives is
// compared with the model's own answer, even if its statement then fails. A client may
// meet an error only if its own backend was killed, Postgres restarted or it cancelled: a
// lost service connection or another client's trouble must not show. At the end, each
// proxy must hold no more than it did at the start.
package soak
