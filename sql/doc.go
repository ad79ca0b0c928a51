// Package sql holds functions, with no state and no I/O of their own, from statement text to a plan.
//
// To stream a statement, test it with [Mentions], then call [Dialect.PlanStream].
//
// To read ahead, find what Postgres is running with [Dialect.Split] or [Innermost], reduce it
// to something that EXPLAIN accepts with [Dialect.Subject], and give the plan to [Dialect.Derive],
// which writes a SELECT of the later calls' arguments. A [Lifter] takes the literals
// out of each query before it runs.
//
// There is a lexer here and no grammar. Streaming takes only shapes that tokens prove
// safe, and a wrong read-ahead costs time but never changes an answer. Nothing
// recurses on statement text, so nesting needs no limit.
package sql
