-- The evidence by which backfill tells its guesses from people's labels.

-- tracked lists the partitions, or the one table, whose edits have been noted since the job began.
-- An older job gets them late, and tracked_as is then the number that its triggers bear.
ALTER TABLE pgtags.backfills ADD tracked regclass[] NOT NULL DEFAULT '{}', ADD tracked_as bigint;

-- A job that is older than this evidence has the home (see below) in which it was upgraded.
-- There it is inferable, until a sign of a reload is seen.
ALTER TABLE pgtags.backfills ADD upgraded_in text, ADD inferable boolean NOT NULL DEFAULT false;
UPDATE pgtags.backfills SET inferable = true, upgraded_in = concat((pg_control_system()).system_identifier, ':', 'pgtags.backfills'::regclass::oid);

-- version is the xmin of the rows that were written. It means nothing after a restore, so home
-- says where it was taken: in which cluster, and in which copy of this schema.
ALTER TABLE pgtags.backfill_records ADD version xid, ADD home text;
ALTER TABLE pgtags.backfill_records
  ALTER home SET DEFAULT concat((pg_control_system()).system_identifier, ':', 'pgtags.backfills'::regclass::oid);

-- When pgtags writes a row again, it notes which version it replaced, so that the guesses of
-- earlier jobs stay known. keys and replaced have an element for each row, and version 0 is unknown.
CREATE TABLE pgtags.backfill_rewrites (
  job bigint NOT NULL REFERENCES pgtags.backfills ON DELETE CASCADE,
  id bigint GENERATED ALWAYS AS IDENTITY,
  version xid NOT NULL,
  home text NOT NULL DEFAULT concat((pg_control_system()).system_identifier, ':', 'pgtags.backfills'::regclass::oid),
  keys text[] NOT NULL,
  replaced xid[] NOT NULL,
  PRIMARY KEY (job, id)
);
ALTER TABLE pgtags.backfill_rewrites ALTER keys SET STORAGE EXTERNAL;

-- The keys whose row somebody has deleted, renumbered or given other tags since job last_job began.
-- A key is hashed. An empty one stands for every row, and has its transaction in writer, so that
-- two of them never wait for each other.
CREATE TABLE pgtags.backfill_edits (
  key bytea NOT NULL,
  relation regclass NOT NULL,
  last_job bigint NOT NULL,
  writer bigint NOT NULL DEFAULT 0,
  PRIMARY KEY (key, relation, last_job, writer)
);

-- A record has committed with its rows, so its xmin is theirs. Not so if it was restored, and a
-- restore in one transaction would give the same xmin to people's rows. Such an xmin is also that
-- of a job, of another record, or of the schema.
UPDATE pgtags.backfill_records SET version = xmin, home = DEFAULT
WHERE xmin NOT IN (
  SELECT xmin FROM pgtags.backfills
  UNION ALL SELECT xmin FROM pgtags.backfill_records GROUP BY xmin HAVING count(*) > 1
  UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid = 'pgtags.backfill_records'::regclass);

INSERT INTO pgtags.backfill_rewrites (job, version, keys, replaced)
SELECT job, version, keys, array_fill('0'::xid, ARRAY[cardinality(keys)])
FROM pgtags.backfill_records JOIN pgtags.backfills b ON b.id = job
WHERE version IS NOT NULL AND EXISTS (SELECT FROM pgtags.backfills earlier WHERE earlier.target = b.target AND earlier.id < b.id);
