// Package udf answers calls of the catalog functions on proxied connections.
//
// Make one [Engine] with [New], and [Engine.Attach] it to the proxy's configuration.
//
// A call is answered in one of three ways. Stream rewrites a plain SELECT so that its
// rows carry the arguments, and swaps in the answers as they pass (stream.go). Ask serves
// every other position: the function sends a request and waits for the reply (channel.go).
// Read-ahead makes ask fast, by having the function gather and stage the calls to come.
// The same channel serves pgtags.train (training.go) and the functions about tags (insights.go).
//
// This package joins its parts for each session:
//
//	protocol    what the functions and the proxy say to each other
//	service     the proxy's own connections, which carry the replies
//	modelcache  the models in memory, and which one a transaction uses
//	predict     from calls to their answers
//	batcher     one model's batches, for all connections
//	readahead   the steps of reading ahead
//
// The proxy never makes up an error. The function raises it, so that Postgres fails the
// transaction and skips the rest of a pipeline as it would for any other.
package udf
