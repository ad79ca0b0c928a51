-- case: operators and functions
SELECT id, tags || complete_tags(name, hours, lat, lon), cardinality(complete_tags(name, hours, lat, lon)),
  lower(best_tag(name, hours, lat, lon)) FROM places;

-- case: subscripts and casts
SELECT id, (complete_tags(name, hours, lat, lon))[1], (complete_tags(name, hours, lat, lon, NULL, 0.1))[2:3],
  complete_tags(name, hours, lat, lon)::text, CAST(best_tag(name, hours, lat, lon) AS varchar(3)) FROM places;

-- case: what follows a call
SELECT id, complete_tags(name, hours, lat, lon) IS NULL, best_tag(name, hours, lat, lon) ISNULL,
  best_tag(name, hours, lat, lon) NOTNULL, best_tag(name, hours, lat, lon) COLLATE "POSIX",
  best_tag(name, hours, lat, lon) IS DISTINCT FROM 'Cafe' FROM places;

-- case: CASE and COALESCE
SELECT id, CASE WHEN reviewed THEN tags ELSE complete_tags(name, hours, lat, lon) END,
  coalesce(tags, complete_tags(name, NULL, lat, lon)) FROM places;

-- case: rows, arrays and JSON
SELECT ROW(id, complete_tags(name, hours, lat, lon))::text, ARRAY[city, best_tag(name, hours, lat, lon)],
  jsonb_build_object('tags', complete_tags(name, hours, lat, lon)) FROM places;

-- case: a guarded cast
SELECT id, CASE WHEN lat ~ '^-?[0-8]?[0-9]\.' THEN complete_tags(name, NULL, lat::float8, lon) END FROM imports;

-- case: an invalid row that a filter removes
SELECT id, complete_tags(name, NULL, lat::float8, lon) FROM imports WHERE id NOT IN (70, 90);
SELECT count(best_tag(name, NULL, lat::float8, lon)) FILTER (WHERE id NOT IN (70, 90)) FROM imports;

-- case: an invalid row past the limit
SELECT id, complete_tags(name, NULL, lat::float8, lon) FROM imports LIMIT 69;
SELECT id, complete_tags(name, NULL, nullif(lat, 'n/a')::float8, lon)::text FROM imports LIMIT 89;

-- case: WHERE
SELECT id FROM places WHERE complete_tags(name, hours, lat, lon, culture) @> '{Restaurant}';
SELECT id FROM places WHERE city = 'c1' OR best_tag(name, hours, lat, lon) IN ('Cafe', 'Pharmacy');
SELECT id FROM places WHERE id BETWEEN 20 AND 200 AND best_tag(name, hours, lat, lon) BETWEEN 'A' AND 'M' AND NOT reviewed;

-- case: the same call as a column and a filter
SELECT id, complete_tags(name, hours, lat, lon) FROM places WHERE cardinality(complete_tags(name, hours, lat, lon)) > 1;

-- case: a constant call as a filter
SELECT * FROM wanted WHERE tag = best_tag('Apotheke am Markt', NULL, 48, 11);
SELECT id FROM places WHERE tags && complete_tags('Ristorante Luna', NULL, 45, 9);

-- case: JOIN
SELECT id, rank FROM places JOIN wanted ON tag = best_tag(name, hours, lat, lon);
SELECT id, rank FROM places LEFT JOIN wanted ON tag = ANY (complete_tags(name, hours, lat, lon));
SELECT id, rank FROM places FULL JOIN wanted ON tag = best_tag(name, hours, lat, lon);

-- case: arguments from both sides of a join
SELECT id, complete_tags(p.name, p.hours, lat, lon, c.culture) FROM places p RIGHT JOIN cities c USING (city);
SELECT id, c.city, upper(best_tag(p.name, p.hours, lat, lon, c.culture)) FROM staging p CROSS JOIN cities c;

-- case: a self-join
SELECT a.id FROM places a JOIN places b ON b.id = a.id + 72
  WHERE best_tag(a.name, a.hours, a.lat, a.lon) = best_tag(b.name, b.hours, b.lat, b.lon);

-- case: the nullable side of an outer join
SELECT p.id, t.predicted FROM places p LEFT JOIN
  (SELECT id, complete_tags(coalesce(name, 'Cafe'), hours, lat, lon) AS predicted FROM staging) t USING (id);

-- case: GROUP BY
SELECT complete_tags(name, hours, lat, lon), count(*) FROM places GROUP BY 1;
SELECT complete_tags(name, hours, lat, lon), count(*) FROM places GROUP BY complete_tags(name, hours, lat, lon);
SELECT best_tag(name, hours, lat, lon) AS tag, count(*) FROM places GROUP BY tag;
SELECT best_tag(name, hours, lat, lon), count(*) FROM places GROUP BY best_tag;

-- case: grouping sets
SELECT city, best_tag(name, hours, lat, lon), count(*) FROM places GROUP BY ROLLUP (1, 2);

-- case: aggregates as arguments
SELECT name, complete_tags(name, min(hours), max(lat), max(lon)) FROM places GROUP BY name;

-- case: calls inside aggregates
SELECT city, count(DISTINCT best_tag(name, hours, lat, lon)), string_agg(id::text, ',' ORDER BY best_tag(name, hours, lat, lon), id),
  count(*) FILTER (WHERE complete_tags(name, hours, lat, lon) = '{}'),
  mode() WITHIN GROUP (ORDER BY best_tag(name, hours, lat, lon)) FROM places GROUP BY city;

-- case: HAVING
SELECT name FROM places GROUP BY name HAVING best_tag(name, NULL, min(lat), min(lon)) = 'Restaurant';
SELECT city FROM places GROUP BY city HAVING count(nullif(complete_tags(name, hours, lat, lon), '{}')) > 10;

-- case: ORDER BY
SELECT id FROM places ORDER BY best_tag(name, hours, lat, lon) DESC NULLS LAST, id;
SELECT id, complete_tags(name, hours, lat, lon) FROM places ORDER BY 2, 1;
SELECT id, complete_tags(name, hours, lat, lon) AS tags FROM places ORDER BY tags, id;
SELECT id, complete_tags(name, hours, lat, lon) FROM places ORDER BY complete_tags DESC, id LIMIT 40;

-- case: ORDER BY finds the call in other ways
SELECT *, best_tag(name, hours, lat, lon) FROM staging ORDER BY 7, 1;
SELECT id, best_tag(name, hours, lat, lon) "Tag" FROM staging ORDER BY ("Tag"), id;
SELECT id, best_tag(name, hours, lat, lon) FROM staging ORDER BY (2), id;
SELECT id, best_tag(name, hours, lat, lon) FROM staging ORDER BY public.best_tag(staging.name, hours, lat, lon), id;
(SELECT id, best_tag(name, hours, lat, lon) FROM staging) ORDER BY 2, 1;

-- case: ORDER BY another column
SELECT name, complete_tags(name, hours, lat, lon) FROM places ORDER BY name DESC, id OFFSET 30 FETCH FIRST 100 ROWS ONLY;

-- case: ties
SELECT * FROM (SELECT id FROM places ORDER BY best_tag(name, hours, lat, lon) FETCH FIRST 20 ROWS WITH TIES) q;

-- case: LIMIT
SELECT id, complete_tags(name, hours, lat, lon) FROM places LIMIT 0;
SELECT id FROM places ORDER BY id LIMIT cardinality(complete_tags('Sushi Kirschmond', NULL, 51, 7, NULL, 0.01));

-- case: DISTINCT
SELECT DISTINCT complete_tags(name, hours, lat, lon) FROM places;
SELECT DISTINCT ON (best_tag(name, hours, lat, lon)) id, best_tag(name, hours, lat, lon) FROM places ORDER BY 2, 1;
SELECT DISTINCT ON (city) city, complete_tags(name, hours, lat, lon) FROM places ORDER BY city, id;
SELECT ALL complete_tags(name, hours, lat, lon) FROM staging;

-- case: windows
SELECT id, rank() OVER (PARTITION BY best_tag(name, hours, lat, lon) ORDER BY id) FROM places;
SELECT id, lag(complete_tags(name, hours, lat, lon)) OVER w FROM places WINDOW w AS (ORDER BY best_tag(name, NULL, lat, lon), id);
SELECT id, complete_tags(lead(name) OVER (ORDER BY id), hours, lat, lon) FROM staging;

-- case: set operations
SELECT complete_tags(name, hours, lat, lon) FROM places UNION SELECT tags FROM places;
SELECT best_tag(name, hours, lat, lon) FROM places INTERSECT SELECT best_tag(name, hours, lat, lon) FROM staging;
SELECT tag FROM wanted EXCEPT SELECT best_tag(name, hours, lat, lon) FROM places;
SELECT id, complete_tags(name, hours, lat, lon) FROM places UNION ALL SELECT id, tags FROM places;

-- case: VALUES
VALUES (1, complete_tags('Bar Luna', NULL, 45, 9)), (2, complete_tags('Hotel Luna', NULL, 45, 9));

-- case: subqueries in FROM
SELECT * FROM (SELECT * FROM (SELECT id, complete_tags(name, hours, lat, lon) AS t FROM places) a WHERE id > 50) b WHERE t <> '{}';
SELECT count(*) FROM (SELECT complete_tags(name, hours, lat, lon) FROM places) unused;
SELECT t, t[1], t[2] FROM (SELECT complete_tags(name, hours, lat, lon) FROM places OFFSET 0) fenced (t);

-- case: subqueries in expressions
SELECT id, (SELECT best_tag(p.name, p.hours, p.lat, p.lon, c.culture) FROM cities c WHERE c.city = p.city) FROM places p;
SELECT tag FROM wanted WHERE tag IN (SELECT best_tag(name, hours, lat, lon) FROM places);
SELECT tag FROM wanted WHERE NOT EXISTS (SELECT FROM places WHERE tag = ANY (complete_tags(name, hours, lat, lon)));

-- case: a subquery as an argument
SELECT id, complete_tags(name, hours, lat, lon, (SELECT culture FROM cities c WHERE c.city = p.city)) FROM places p;

-- case: CTEs
WITH t AS (SELECT id, complete_tags(name, hours, lat, lon) AS tags FROM places) SELECT * FROM t WHERE id % 2 = 0;
WITH t AS MATERIALIZED (SELECT id, best_tag(name, hours, lat, lon) AS tag FROM staging)
  SELECT a.id, b.id FROM t a JOIN t b USING (tag) WHERE a.id = b.id + 1;
WITH t AS (SELECT * FROM places WHERE reviewed) SELECT id, complete_tags(name, hours, lat, lon) FROM t;

-- case: a CTE that hides a table
WITH places AS (SELECT id, name || ' Hotel' AS name, hours, lat, lon FROM places)
  SELECT id, lower(best_tag(name, hours, lat, lon)) FROM places;

-- case: a recursive CTE
WITH RECURSIVE chain (id, depth, name) AS (
  SELECT id, 0, name FROM places WHERE id < 40
  UNION ALL SELECT id, depth + 1, best_tag(name, NULL, NULL, NULL) FROM chain WHERE depth < 3) SELECT * FROM chain;

-- case: LATERAL
SELECT id, s.* FROM places p LEFT JOIN LATERAL tag_scores(p.name, p.hours, p.lat, p.lon) s ON true;
SELECT id, s.* FROM places p CROSS JOIN LATERAL
  (SELECT * FROM tag_scores(p.name, p.hours, p.lat, p.lon, threshold => 0.02) ORDER BY score, tag LIMIT 1) s;
SELECT id, t FROM places, complete_tags(name, hours, lat, lon) t;

-- case: unnest
SELECT id, unnest(complete_tags(name, hours, lat, lon)) FROM places;
SELECT id, tag, n FROM places, unnest(complete_tags(name, hours, lat, lon)) WITH ORDINALITY AS t (tag, n);
SELECT id, r.* FROM places, ROWS FROM (unnest(tags), tag_scores(name, hours, lat, lon)) r;

-- case: set-returning functions in the select list
SELECT id, (tag_scores(name, hours, lat, lon)).* FROM staging;
SELECT id, generate_series(1, 2), complete_tags(name, hours, lat, lon) FROM staging;
SELECT id, complete_tags(unnest(string_to_array(name, ' ')), NULL, lat, lon) FROM staging;

-- case: a sample
SELECT id, lower(best_tag(name, hours, lat, lon)) FROM places TABLESAMPLE BERNOULLI (50) REPEATABLE (1);

-- case: volatile arguments are drawn once
SELECT setseed(0.5);
SELECT id, lower(best_tag(name, hours, round(random() * 50), lon)) FROM staging;
SELECT id FROM places WHERE random() < 0.5 AND best_tag(name, hours, lat, lon) < 'M';
SELECT id, complete_tags(name, hours, round(random() * 50), lon) FROM staging;
SELECT random();

-- case: views
SELECT * FROM tagged;
SELECT * FROM tagged WHERE id = 77;
SELECT id, predicted FROM tagged LIMIT 10;
SELECT city, count(*) FROM tagged WHERE 'Restaurant' = ANY (predicted) GROUP BY city;

-- case: views on views
TABLE tagged_first;
SELECT id, rank FROM tagged_first JOIN wanted USING (tag) WHERE city = 'c1';
SELECT tag, max(score) FROM scored GROUP BY tag;

-- case: a call on a view's call
SELECT id, complete_tags(name, NULL, NULL, NULL, known => predicted) FROM tagged;

-- case: function bodies
SELECT id, inlined_tags(p), p.inlined_tags FROM places p;
SELECT id, guess(name) FROM staging;
SELECT * FROM tags_in('c1');

-- case: a DO block
DO $$ DECLARE r record; BEGIN
  FOR r IN SELECT id, complete_tags(name, hours, lat, lon) AS t FROM staging ORDER BY id LOOP RAISE NOTICE '% %', r.id, r.t; END LOOP;
  EXECUTE 'SELECT best_tag($1, NULL, 45, 9) AS t' INTO r USING 'Bar Luna';
  RAISE NOTICE '%', r.t;
  END $$;

-- case: COPY
COPY (SELECT id, complete_tags(name, hours, lat, lon) FROM places) TO STDOUT;
COPY (SELECT * FROM tagged) TO STDOUT (FORMAT csv, HEADER);
COPY (SELECT id, best_tag(name, hours, lat, lon) FROM staging) TO STDOUT (FORMAT binary);

-- case: cursors
BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT id, complete_tags(name, hours, lat, lon) FROM places ORDER BY id;
DECLARE d CURSOR FOR SELECT * FROM tagged_first ORDER BY id DESC;
FETCH 40 c;
FETCH 40 d;
MOVE 100 c;
FETCH BACKWARD 30 c;
FETCH ALL d;
FETCH LAST c;
COMMIT;

-- case: a cursor outlives a savepoint
BEGIN;
DECLARE c CURSOR FOR SELECT id, lower(best_tag(name, hours, lat, lon)) FROM places ORDER BY id;
SAVEPOINT s;
FETCH 60 c;
ROLLBACK TO s;
FETCH ALL c;
COMMIT;

-- case: PREPARE
PREPARE q (text, float8) AS SELECT id, complete_tags(name, hours, lat, lon, threshold => $2) FROM places WHERE city = $1;
EXECUTE q('c1', 0.5);
EXECUTE q('c2', 0.1);
PREPARE r (text) AS SELECT $1;
EXECUTE r(best_tag('Bar Luna', NULL, 45, 9));

-- case: EXPLAIN
EXPLAIN (COSTS OFF) SELECT complete_tags(name, hours, lat, lon) FROM staging;
EXPLAIN (COSTS OFF) SELECT * FROM staging WHERE name = best_tag('Bar Luna', NULL, 45, 9);

-- case: an endless source that LIMIT stops
BEGIN;
SET LOCAL statement_timeout = '20s';
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT lower(best_tag('Bar ' || n, NULL, 45, 9)) FROM t LIMIT 40;
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT lower(best_tag('Bar ' || n, NULL, 45, 9)) FROM t WHERE n <= 40 LIMIT 40;
COMMIT;

-- case: a vast source that LIMIT stops
BEGIN;
SET LOCAL statement_timeout = '20s';
SELECT lower(best_tag('Bar ' || n, NULL, 45, 9)) FROM (SELECT generate_series(1, 1e12::bigint)) t (n) WHERE n <= 40 LIMIT 40;
COMMIT;

-- case: sorting spares the rows past the limit
SELECT id, complete_tags(name, NULL, nullif(lat, 'n/a')::float8, lon) FROM imports ORDER BY id LIMIT 60;

-- case: a vast join whose first rows are all that LIMIT needs
BEGIN;
SET LOCAL statement_timeout = '5s';
SET LOCAL jit = off;
SELECT lower(best_tag('Bar ' || a.id::bigint * b.id * c.id * d.id, NULL, 45, 9))
  FROM places a, places b, places c, places d WHERE a.id::bigint * b.id * c.id * d.id <= 20 LIMIT 20;
COMMIT;
