-- The code, message and position of an error are Postgres's own, and the session goes on.

-- case: coordinates out of range
-- error: 22023
SELECT complete_tags('Bar Luna', NULL, 139.7, 35.6);
-- error: 22023
SELECT lower(best_tag('Bar Luna', NULL, 35.6, -180.5));
-- error: 22023
SELECT * FROM tag_scores('Bar Luna', NULL, 'NaN', 0);
-- error: 22023
SELECT best_tag(NULL, NULL, NULL, 'Infinity');
SELECT complete_tags('Bar Luna', NULL, -90, 180);

-- case: unknown cultures
-- error: 22023
SELECT complete_tags('Bar Luna', NULL, 45, 9, 'ja');
-- error: 22023
SELECT count(best_tag(name, hours, lat, lon, CASE WHEN id > 250 THEN 'Atlantis' END)) FROM places;

-- case: invalid options
-- error: 22023
SELECT complete_tags('Bar Luna', NULL, 45, 9, threshold => 50);
-- error: 22023
SELECT * FROM tag_scores('Bar Luna', NULL, 45, 9, threshold => 'NaN');
-- error: 22023
SELECT complete_tags(name, hours, lat, lon, top_k => 280 - id) FROM staging WHERE id <= 281;
-- error: 42704
SELECT best_tag('Bar Luna', NULL, 45, 9, model => 'nope');

-- case: an invalid row late in the table
-- error: 22023
SELECT id, complete_tags(name, NULL, nullif(lat, 'n/a')::float8, lon) FROM imports;
-- error: 22023
SELECT count(complete_tags(name, NULL, nullif(lat, 'n/a')::float8, lon)) FROM imports;

-- case: an argument fails late in the table
-- error: 22P02
SELECT id, complete_tags(name, NULL, lat::float8, lon) FROM imports;
-- error: 22P02
SELECT count(complete_tags(name, NULL, lat::float8, lon)) FROM imports;

-- case: the first of two errors wins
-- error: 22023
SELECT 1 / (95 - id), complete_tags(name, NULL, nullif(lat, 'n/a')::float8, lon) FROM imports;
-- error: 22012
SELECT 1 / (85 - id), complete_tags(name, NULL, nullif(lat, 'n/a')::float8, lon) FROM imports;

-- case: an invalid place fails the transaction
BEGIN;
-- error: 22023
SELECT complete_tags('Bar Luna', NULL, 91, 0);
-- error: 25P02
SELECT complete_tags('Bar Luna', NULL, 45, 9);
COMMIT;
SELECT complete_tags('Bar Luna', NULL, 45, 9);

-- case: a savepoint recovers
BEGIN;
SAVEPOINT s;
-- error: 22023
SELECT count(complete_tags(name, NULL, nullif(lat, 'n/a')::float8, lon)) FROM imports;
ROLLBACK TO s;
SELECT * FROM tagged;
COMMIT;

-- case: an error skips the rest of the string
-- error: 22023
-- simple
SELECT best_tag('Bar Luna', NULL, 45, 9); SELECT complete_tags('Bar Luna', NULL, 45, 9, 'xx'); SELECT 'not reached';

-- case: a handler catches it
DO $$ BEGIN PERFORM complete_tags('Bar Luna', NULL, 200, 0);
  EXCEPTION WHEN invalid_parameter_value THEN RAISE NOTICE '%', best_tag('Bar Luna', NULL, 45, 9); END $$;

-- case: positions after a call
-- error: 42703
SELECT complete_tags(name, hours, lat, lon), '寿司', best_tag(name, hours, lat, lon), missing FROM places;
-- error: 42P01
SELECT public.complete_tags(name, hours, lat, lon) FROM missing;
-- error: 42601
SELECT complete_tags(name, hours, lat, lon) FROM places WHERE AND;
-- error: 42601
SELECT complete_tags(name, hours, lat, lon) FROM;
-- error: 42703
-- simple
SELECT complete_tags('é', NULL, 1, 1); SELECT best_tag(name, hours, lat, lon), missing FROM places;

-- case: positions inside a call
-- error: 42703
SELECT 'é', complete_tags(name, hours, missing, lon) FROM places;
-- error: 22P02
SELECT complete_tags(name, hours, 'north', lon) FROM places;
-- error: 42702
SELECT complete_tags(name, hours, lat, lon) FROM places, staging;
-- error: 42803
SELECT complete_tags(name, hours, lat, lon), count(*) FROM places;

-- case: wrong arguments
-- error: 42883
SELECT complete_tags(id) FROM places;
-- error: 42883
SELECT complete_tags(lat, lon, name, hours) FROM places;
-- error: 42883
SELECT id, best_tag(name, hours, lat, lon, known => tags) FROM places;
-- error: 42601
SELECT complete_tags(name => name, hours, lat, lon) FROM places;

-- case: not an aggregate
-- error: 42809
SELECT complete_tags(DISTINCT name, hours, lat, lon) FROM places;
-- error: 42809
SELECT complete_tags(name, hours, lat, lon) OVER () FROM places;

-- case: unfinished text
-- error: 42601
SELECT complete_tags(name, hours, lat, lon FROM places;
-- error: 42601
SELECT complete_tags(name, hours, lat, lon), 'open FROM places;
-- error: 42601
SELECT complete_tags(name, hours, lat, lon) /* open FROM places;

-- case: a name in the wrong case
-- error: 42883
SELECT "Complete_Tags"(name, hours, lat, lon) FROM places;

-- case: a timeout
BEGIN;
SET LOCAL jit = off;
SET LOCAL statement_timeout = '1s';
-- error: 57014
SELECT count(best_tag(name, hours, lat, lon)) FROM places, generate_series(1, 1000) a, generate_series(1, 1000) b;
ROLLBACK;
SELECT * FROM tagged;

-- case: other ornaments of aggregates
-- error: 42809
SELECT complete_tags(name, hours, lat, lon ORDER BY id) FROM places;
-- error: 42809
SELECT complete_tags(*) FROM places;
-- error: 42809
SELECT best_tag(name, hours, lat, lon) FILTER (WHERE reviewed) FROM places;

-- case: set-returning arguments of a guarded call
-- error: 0A000
SELECT CASE WHEN reviewed THEN best_tag(unnest(tags), hours, lat, lon) END FROM places;

-- case: conflicting collations
-- error: 42P21
SELECT best_tag(name COLLATE "C", hours COLLATE "POSIX", lat, lon) FROM places;
