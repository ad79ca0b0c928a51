-- case: INSERT
INSERT INTO places (id, name, tags) VALUES (401, 'Bar Luna', complete_tags('Bar Luna', NULL, 45, 9)), (402, NULL, complete_tags(NULL, NULL, 0, 0));
INSERT INTO places (id, tags) SELECT id + 1000, complete_tags(name, hours, lat, lon) FROM places;
INSERT INTO places (id, name) SELECT id + 2000, name FROM staging RETURNING id, complete_tags(name, hours, lat, lon);

-- case: ON CONFLICT
INSERT INTO places AS p (id, name, hours, lat, lon) SELECT id, name, hours, lat, lon FROM staging
  ON CONFLICT (id) DO UPDATE SET tags = complete_tags(excluded.name, excluded.hours, p.lat, p.lon, known => p.tags)
  WHERE best_tag(p.name, p.hours, p.lat, p.lon) <> 'Cafe' RETURNING id, tags;

-- case: UPDATE twice changes nothing more
UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags);
UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags)
  WHERE tags IS DISTINCT FROM complete_tags(name, hours, lat, lon, culture, known => tags);

-- case: SET sees the old row and RETURNING the new one
UPDATE places SET name = 'Hotel ' || name, tags = complete_tags(name, hours, lat, lon) RETURNING id, tags, complete_tags(name, hours, lat, lon);

-- case: other forms of SET
UPDATE ONLY places SET (city, tags) = (best_tag(name, hours, lat, lon), complete_tags(name, hours, lat, lon)) WHERE id < 100;
UPDATE places SET tags[1] = best_tag(name, hours, lat, lon) WHERE id BETWEEN 100 AND 200;
UPDATE places p SET (city, lat) = (SELECT tag, score FROM tag_scores(p.name, p.hours, p.lat, p.lon, top_k => 1)) WHERE id > 200;

-- case: UPDATE FROM
UPDATE places p SET tags = complete_tags(p.name, p.hours, p.lat, p.lon, c.culture) FROM cities c WHERE c.city = p.city;
UPDATE places p SET city = t.tag FROM tagged_first t WHERE t.id = p.id;

-- case: UPDATE with parameters
-- params: ["0.2", "c1"]
-- params: ["0.9", "c2"]
UPDATE places SET tags = complete_tags(name, hours, lat, lon, threshold => $1, known => tags) WHERE city = $2;

-- case: WHERE CURRENT OF
BEGIN;
DECLARE c CURSOR FOR SELECT id, complete_tags(name, hours, lat, lon) FROM places FOR UPDATE;
FETCH 30 c;
UPDATE places SET tags = complete_tags(name, hours, lat, lon) WHERE CURRENT OF c;
COMMIT;

-- case: DELETE
DELETE FROM places WHERE complete_tags(name, hours, lat, lon) = '{}' RETURNING id, best_tag(name, hours, lat, lon);
DELETE FROM staging USING wanted WHERE tag = best_tag(name, hours, lat, lon);

-- case: MERGE on a call
-- needs: Postgres 15
MERGE INTO staging USING wanted ON tag = best_tag(name, hours, lat, lon)
  WHEN MATCHED AND cardinality(complete_tags(name, hours, lat, lon)) > 1 THEN DELETE
  WHEN MATCHED THEN UPDATE SET culture = tag WHEN NOT MATCHED THEN INSERT (id) VALUES (rank);

-- case: a CTE that writes
WITH moved AS (DELETE FROM staging RETURNING *) SELECT id, complete_tags(name, hours, lat, lon) FROM moved;
WITH done AS (UPDATE places SET tags = complete_tags(name, hours, lat, lon) RETURNING tags) SELECT count(DISTINCT tags) FROM done;
-- error: 22023
WITH moved AS (UPDATE places SET lat = 100 RETURNING *) SELECT complete_tags(name, hours, lat, lon) FROM moved;

-- case: a SELECT that writes through a function
CREATE FUNCTION note(id int) RETURNS int LANGUAGE sql AS 'INSERT INTO place_tags VALUES ($1, ''seen'') RETURNING place_id';
-- error: 22023
SELECT note(id), complete_tags(name, NULL, nullif(lat, 'n/a')::float8, lon) FROM imports;
SELECT id FROM staging WHERE note(id) > 0 AND best_tag(name, hours, lat, lon) < 'M';

-- case: sequences advance once for each row
SELECT id, complete_tags(name || nextval('tickets') % 2, hours, lat, lon) FROM staging;
UPDATE staging SET culture = best_tag(name || nextval('tickets') % 2, hours, lat, lon);
SELECT count(best_tag(name, hours, lat, lon)) FROM (SELECT *, nextval('tickets') AS n FROM places) p WHERE n % 2 = 0;

-- case: a failed change leaves nothing
-- error: 22023
UPDATE places SET tags = complete_tags(name, hours, CASE id WHEN 250 THEN 91 ELSE lat END, lon);
-- error: 23505
INSERT INTO place_tags SELECT 1, best_tag(name, hours, lat, lon) FROM places WHERE name <> '  ';

-- case: CREATE TABLE AS and SELECT INTO
CREATE TABLE a AS SELECT id, complete_tags(name, hours, lat, lon) FROM places;
SELECT id, complete_tags(name, hours, lat, lon) INTO b FROM places;
CREATE TABLE c AS SELECT * FROM scored WITH NO DATA;
PREPARE q AS SELECT id, best_tag(name, hours, lat, lon) FROM staging;
CREATE TABLE d AS EXECUTE q;

-- case: COPY of a change
COPY (UPDATE places SET tags = complete_tags(name, hours, lat, lon) WHERE reviewed RETURNING id, tags) TO STDOUT;

-- case: EXPLAIN ANALYZE does the work
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF, BUFFERS OFF) UPDATE staging SET culture = best_tag(name, hours, lat, lon);
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF, BUFFERS OFF) SELECT complete_tags(name, hours, lat, lon) FROM staging;

-- case: a notification
LISTEN tagged;
SELECT pg_notify('tagged', best_tag('Bar Luna', NULL, 45, 9));
