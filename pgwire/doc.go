// Package pgwire is a transparent proxy for the Postgres wire protocol.
//
// To relay connections, fill in a [Config], call [NewServer] and [Server.Serve],
// and end with [Server.Shutdown]. Each client logs in as itself and has a server
// connection of its own. Bytes are relayed as they are, and large messages stream
// through in constant memory.
//
// To take part in statements, set [Config.NewHandler]. A [Handler] can replace the
// text of a statement, replace values in result rows, and claim notices.
//
// Postgres sees the proxy's address, not the client's. On a listener that is not
// loopback, the proxy therefore requires TLS and refuses a login for which the
// server asked no password. [Config.AllowPlaintext] and [Config.AllowUnchallenged]
// turn those rules off.
package pgwire
