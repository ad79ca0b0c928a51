// Package migrations installs, checks and removes schema pgtags and the public functions.
// It needs no superuser and no extension.
//
// To change a table or a type, add a numbered migration. One that has been released never changes.
//
// To change a function or a view, edit its file in functions/. [Up] runs all of those again
// whenever their checksum differs from the installed one. They replace in place, since users'
// views and triggers hold the functions by OID. So a function that users may call keeps its
// arguments and result for good, and a new argument needs a new name. A helper that is no longer
// needed goes in functions/retired.sql, and the rights on a new relation go in grants.sql.
//
// The first change after a release needs a numbered migration, even if it is empty. The higher
// version keeps the released program from putting its own functions back.
//
// Functions that run for each row have no SET clause, which would cost more than their work.
// They have SQL-standard bodies, which are bound at creation, or else qualify every name.
// PL/pgSQL bodies are parsed under the caller's settings, so backslashes go in E strings.
package migrations
