-- case: each isolation level sees its own changes
BEGIN ISOLATION LEVEL READ COMMITTED;
UPDATE places SET tags = complete_tags(name, hours, lat, lon) WHERE city = 'c0';
COMMIT;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT * FROM tagged WHERE city = 'c1';
UPDATE places SET name = 'Hotel ' || name WHERE city = 'c1';
SELECT * FROM tagged WHERE city = 'c1';
COMMIT;
BEGIN ISOLATION LEVEL SERIALIZABLE;
UPDATE places SET name = 'Bar ' || name, tags = complete_tags(name, hours, lat, lon) WHERE city = 'c2';
UPDATE places SET tags = complete_tags(name, hours, lat, lon, known => tags) WHERE city = 'c2';
COMMIT;

-- case: the isolation level is set inside the string that calls
-- simple
BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY, DEFERRABLE; SELECT complete_tags(name, hours, lat, lon) FROM staging; COMMIT;
BEGIN;
-- simple
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT complete_tags(name, hours, lat, lon) FROM staging;
COMMIT;

-- case: a read-only transaction
BEGIN READ ONLY;
SELECT * FROM tagged;
-- error: 25006
UPDATE places SET tags = complete_tags(name, hours, lat, lon);
ROLLBACK;

-- case: reading ahead leaves the transaction writable and without an ID
BEGIN;
SELECT count(best_tag(name, hours, lat, lon)) FROM places;
SELECT current_setting('transaction_read_only'), pg_current_xact_id_if_assigned();
DELETE FROM staging;
COMMIT;

-- case: savepoints
BEGIN;
UPDATE places SET tags = complete_tags(name, hours, lat, lon) WHERE id < 100;
SAVEPOINT a;
UPDATE places SET tags = complete_tags(name, hours, lat, lon, 'JP') WHERE id < 200;
ROLLBACK TO a;
SAVEPOINT b;
UPDATE places SET tags = complete_tags(name, hours, lat, lon, 'JP') WHERE id > 150;
RELEASE b;
COMMIT;

-- case: RESET ALL in the middle of a cursor
BEGIN;
DECLARE c CURSOR FOR SELECT id, predicted FROM tagged;
FETCH 100 c;
RESET ALL;
FETCH ALL c;
COMMIT;

-- case: one Sync for several statements
-- no sync
UPDATE places SET name = 'Hotel ' || name WHERE reviewed;
-- no sync
SELECT id, complete_tags(name, hours, lat, lon) FROM places;
-- no sync
UPDATE places SET tags = complete_tags(name, hours, lat, lon) WHERE reviewed;
SELECT * FROM tagged;

-- case: an error undoes the statements that share its Sync
-- no sync
UPDATE places SET tags = complete_tags(name, hours, lat, lon);
-- error: 22023
-- no sync
SELECT complete_tags('Bar Luna', NULL, 91, 0);
SELECT complete_tags('Bar Luna', NULL, 45, 9);

-- case: an error undoes the statements before it in the string
-- error: 22023
-- simple
DELETE FROM staging; SELECT complete_tags('Bar Luna', NULL, 45, 9, 'Atlantis');

-- case: row security limits a change
SET ROLE tenant;
UPDATE places SET tags = complete_tags(name, hours, lat, lon, known => tags);
-- error: 42501
UPDATE places SET city = coalesce(best_tag(name, hours, lat, lon), 'none');

-- case: a policy that calls
CREATE POLICY only_cafes ON places AS RESTRICTIVE TO reader USING (best_tag(name, hours, lat, lon) = 'Cafe');
SET ROLE reader;
SELECT id, complete_tags(name, hours, lat, lon) FROM places;

-- case: privileges
REVOKE SELECT ON places FROM reader;
GRANT SELECT (id, name) ON places TO reader;
SET ROLE reader;
SELECT id, predicted FROM tagged;
SELECT id, lower(best_tag(name, NULL, NULL, NULL)) FROM places;
-- error: 42501
SELECT id, complete_tags(name, hours, lat, lon) FROM places;
-- error: 42501
UPDATE staging SET culture = best_tag(name, hours, lat, lon);

-- case: locks
BEGIN;
SELECT id, complete_tags(name, hours, lat, lon) FROM places WHERE id < 100 FOR UPDATE;
SELECT id FROM places WHERE id > 200 AND best_tag(name, hours, lat, lon) IS NOT NULL LIMIT 30 FOR SHARE;
SELECT id FROM places WHERE xmax <> '0';
COMMIT;

-- case: a table that was read can be altered in the same transaction
BEGIN;
SELECT count(best_tag(name, hours, lat, lon)) FROM staging;
ALTER TABLE staging RENAME name TO title;
SELECT count(best_tag(title, hours, lat, lon, 'JP')) FROM staging;
TRUNCATE staging;
CLOSE ALL;
SELECT * FROM tagged;
DROP TABLE staging;
COMMIT;

-- case: the transaction's settings stay as they were
BEGIN;
SET LOCAL search_path = public, other;
SET LOCAL max_parallel_workers_per_gather = 3;
SELECT count(best_tag(name, hours, lat, lon)) FROM places;
SELECT name, setting FROM pg_settings WHERE source = 'session';
COMMIT;
SHOW search_path;
