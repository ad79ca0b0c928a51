// Package backfill adds predicted tags to a large table in short transactions, and takes
// them out again. It connects straight to Postgres, and scores in this process.
//
// [Run] starts, resumes or joins a job, [DryRun] only counts, and [Undo] reverses a job.
// [Jobs], [Rejects] and [UnsureRows] read the history.
//
// All state is in schema pgtags, so any number of processes can share a job and any of them
// can die. These invariants hold after every commit:
//
//   - Each key of a job is in exactly one queued chunk, or is finished. The transaction that
//     tags a chunk holds its row of the queue, and deletes it.
//   - A row's new tags and their record commit together.
//   - A row is written only if it is still the version that was scored, and nobody holds its
//     lock. Other rows go back on the queue, as a list of keys.
//   - Only the tags that pgtags.find_proposals knows to be guesses are ever taken out, and only from
//     the version of the row that it judged.
//   - An entry of the record is changed only if it is still the version that was read. Otherwise,
//     as after a person's verdict, the whole chunk is done again.
//
// Locking each row as it is read would be simpler. It would write every row to the WAL twice,
// and make other sessions wait while the model runs.
package backfill
