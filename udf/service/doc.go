// Package service keeps the proxy's own connections to Postgres, which carry its replies to the
// functions. Package protocol describes what they send.
//
// Each database has one, since advisory locks reach no further. [Servers.At] gives a host,
// and [Server.Join] a session's share of its database's connection.
//
// A connection is shared if a pooler lends it a backend for each transaction. It then holds a transaction
// while clients work, and gets it before they do: a pool full of callers would have no backend left for their replies.
// It lets go once they rest, or once the pooler has paused them.
package service
