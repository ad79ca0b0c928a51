// Package backfill adds predicted tags to a large table in short transactions, keeps them current, and takes
// them out again. It connects straight to Postgres, and scores in this process.
//
// [Run] starts, resumes or joins a job, [DryRun] only counts, and [Undo] reverses a job. [Watch] is a job that
// goes on until [StopWatching]. [Decide] applies people's verdicts, and [FindLabels] and [WithoutGuesses] give
// the queries that training reads. [Jobs], [Rejects] and [UnsureRows] read the history.
//
// # Terms
//
// A storage says where a table keeps its tags. A job is one run of a model over a storage, and its chunks are
// the work that is left, one transaction each. The record, pgtags.proposed_tags, has an entry for each tag that
// a model proposed for a row or that a person decided on. The SQL is in migrations/functions: proposals.sql
// works out each entry's status, and decisions.sql, edits.sql and watch.sql have the verdicts and the triggers.
//
// # Invariants
//
// All state is in schema pgtags, so any number of processes can share a job and any of them
// can die. These invariants hold after every commit:
//
//   - Each key of a job is in a queued chunk, or is finished. The transaction that
//     tags a chunk holds its row of the queue, and deletes it.
//   - A row's new tags and their entries in the record commit together.
//   - A row is written only if it is still the version that was scored, and nobody holds its
//     lock. Other rows go back on the queue, as a list of keys.
//   - Only the tags that pgtags.find_proposals knows to be guesses are ever taken out, and only from
//     the version of the row that it judged.
//   - An entry of the record is changed only if it is still the version that was read. Otherwise,
//     as after a person's verdict, the whole chunk is done again.
//
// Locking each row as it is read would be simpler. It would write every row to the WAL twice,
// and make other sessions wait while the model runs.
//
// # Jobs
//
// After a table's first job, it is as "SET tags = complete_tags(..., known => tags)" would leave it, but for the
// rejects. Guesses that a row already has count toward --top-k. A role has one unfinished job for a column. The job pins
// its model by checksum, and a command with another model, filter, threshold or columns is refused. The exceptions are
// a job on the starter model, which goes on with the next release's, and a watch without --model, which follows
// the active one if that passes the checks of the table's contents.
//
// Views, foreign tables, parents by inheritance and tables with a rule on UPDATE are refused. The table's own triggers,
// constraints and row security apply as to any UPDATE, so a trigger that calls the functions needs --upstream to name the proxy.
// If one refuses a row's old tags, undo stops with that error, and can be resumed.
//
// # When the triggers lose track
//
// The triggers that follow edits know nothing of a guess that is older than a TRUNCATE. They also lose track after one transaction
// has set the tags of 10,000 rows, after a partition is dropped or detached, after a BEFORE UPDATE trigger is added, and after
// they are turned off or dropped. The next job, or within ten seconds a running watch, restores the tracking. Guesses
// in the rows that were edited until then become unsure.
//
// A decision belongs to a key, and the record keeps the entries of deleted rows. So a rejection holds for a row that is loaded
// again. If such a row lacks an accepted tag, no job writes that tag, since a person may have taken it off. This writes them all:
//
//	SELECT pgtags.accept(target, key, tag) FROM pgtags.proposals WHERE target = 'places'::regclass AND status = 'accepted';
//
// A job of the first release has no triggers, so only the xmin of its rows shows that nobody has written them, and a
// restore loses that. The table's next job adds the triggers, for the rows that are still known. A row that was restored before
// the upgrade, or written by two such jobs, holds guesses if its tags end as the jobs left them and no row shows a sign of a reload.
//
// # History and rights
//
// The views pgtags.backfill_jobs, backfill_tags and backfill_rejects show a role the history of the tables that it may
// read. Where row security applies to it, it sees only its own jobs, and the proposals for the rows that it may see. A member
// of the role that ran a job can resume or undo it with PGOPTIONS='-c role=NAME'. After an undo, a job's counts of changed rows
// and tags say what is left. Deleting a job from pgtags.own_backfills forgets it: its tags stay, and no longer count as guesses.
//
// The owner of schema pgtags can read every job's keys, tags and rejected values, and can change pgtags.backfills. That is
// where to set role after renaming one, and to delete the jobs of a dropped table, which deletes its proposals and decisions.
//
// History follows a table that is renamed or moved, and survives a dump and restore that includes schema pgtags. If the table was
// renamed or moved before a restore or pg_upgrade, its jobs may be hidden afterwards, since they could be a dropped table's. To show them
// again, set first_name in pgtags.backfills and pgtags.storages to the new name, with its schema. Columns are known by name, so undo
// fails while the key or the tags have another. "migrate down" keeps the history unless it is forced.
//
// History does not follow a table that is dropped and made again, as by "pg_dump -t places -c | psql", nor a copy that takes
// its name. Commands then warn that a job tagged an earlier table, until the schema's owner deletes that job.
package backfill
