-- Statements that stream, and their neighbours that must not.

-- case: known tags of every shape
SELECT id, complete_tags(name, hours, lat, lon, culture, known => tags), complete_tags(name, top_k => 2, known => tags || '{Bar}') FROM places;
SELECT complete_tags(name, known => known) FROM (VALUES ('Corner Bakery'), (NULL), (' ')) AS n (name), (VALUES
  (NULL::text[]), ('{}'), (ARRAY[NULL, 'Cafe', 'NULL', '', 'a "b", {c}\', E'x\ty\n', 'é']), ('{{Cafe,a},{b,c}}'), ('[0:1]={Cafe,b}'),
  ('[1:1][5:6]={{Cafe,b}}'), (array_fill('Cafe'::text, '{500}'))) AS k (known);
-- params: ["{Cafe,\"Local Favourite\"}"]
-- params: [null]
SELECT id, complete_tags(name, hours, lat, lon, known => $1) FROM places WHERE id <= 40;

-- case: models by constant, parameter and column
SELECT id, best_tag(name, hours, lat, lon, culture, 'starter'), complete_tags(name, model => NULL) FROM places;
-- params: [" starter "]
-- params: [""]
-- params: [null]
SELECT id, complete_tags(name, model => $1, culture => culture) FROM places WHERE id <= 40;
SELECT id, best_tag(name, model => CASE WHEN reviewed THEN 'starter' END) FROM places WHERE id <= 40;
SELECT best_tag(name, model => 'missing') FROM places WHERE id < 0;
-- error: 42704
SELECT best_tag(name, model => CASE id WHEN 30 THEN 'missing' END) FROM places;

-- case: spellings of a culture
SELECT id, culture, best_tag(name, culture => culture) FROM (SELECT id, name FROM places WHERE id <= 10) p,
  unnest(ARRAY['Japan', ' JAPAN ', 'jpn', 'ja-JP', 'en_US.UTF-8', 'Côte d''Ivoire', 'it', ' ', '']) culture;
BEGIN;
SAVEPOINT s;
SELECT best_tag(name, culture => 'Japan') FROM places WHERE id <= 3;
ROLLBACK TO s;
SELECT best_tag(name, culture => 'Japan') FROM places WHERE id <= 3;
-- error: 22023
SELECT best_tag(name, culture => CASE id WHEN 30 THEN 'Japa' ELSE 'Japan' END) FROM places;
-- error: 25P02
SELECT 1;

-- case: long and borderline arguments among usual ones
SELECT best_tag(name, hours, lat, lon), complete_tags(name, hours, lat, lon, threshold => threshold) FROM (VALUES
  (repeat('Cafe ', 100), NULL, 90::float8, -180::float8, 1::float8), (repeat('Bar ', 500), '0100', -90, 180, 0.2),
  ('Bank', repeat('Mo 09:00-17:00; ', 30), NULL, 1, NULL), ('Bank', '', 1, NULL, 0.9)) AS v (name, hours, lat, lon, threshold);

-- case: wrappers that pass the column on
SELECT * FROM (SELECT id, complete_tags(name, hours, lat, lon, culture, known => tags) FROM places) q ORDER BY id DESC LIMIT 50;
SELECT "source"."tag" AS "label", "source"."id" AS "id", "source"."tag" AS "again"
  FROM (SELECT id, best_tag(name, hours, lat, lon, culture, 'starter') AS tag FROM places) AS "source" WHERE "source"."id" > 100 LIMIT 2000;
SELECT r.*, best_tag(r.name) AS outermost FROM (SELECT * FROM (SELECT id, name, complete_tags(name) AS tags FROM places ORDER BY id LIMIT 30) q) r;
SELECT a, generate_series(1, 2), count(*) OVER () FROM (SELECT best_tag(name) a, complete_tags(name) b FROM places) q WHERE b && '{Cafe}';

-- case: a wrapper spares the rows that Postgres would
SELECT * FROM (SELECT id, best_tag(name, lat => lat::float8, lon => lon) FROM imports) q WHERE id < 50;
SELECT * FROM (SELECT id, best_tag(name, lat => lat::float8, lon => lon) FROM imports) q ORDER BY id LIMIT 50;
SELECT id, a FROM (SELECT id, best_tag(name) a, best_tag(name, lat => 999) b FROM imports) q;
-- error: 22023
SELECT * FROM (SELECT id, best_tag(name, lat => lat::float8, lon => lon) FROM imports) q WHERE id > 80;
-- error: 42703
SELECT * FROM (SELECT id, best_tag(name, culture => 'é') FROM imports) q WHERE nothing;

-- case: wrappers that read the column
SELECT tag, q, to_json(q), ROW(q.*) FROM (SELECT id, best_tag(name) AS tag FROM places WHERE id <= 30) q;
SELECT tag, q.to_json FROM (SELECT *, best_tag(name) AS tag FROM imports WHERE id <= 30) q;
SELECT tag AS label, id FROM (SELECT id, best_tag(name) AS tag FROM places WHERE id <= 30) q ORDER BY label, id;
SELECT b FROM (SELECT *, a AS b FROM (SELECT best_tag(name) a FROM places) q) r WHERE a = 'Cafe';
SELECT * FROM (SELECT id, best_tag(name) FROM places) q (id, tag) WHERE tag = 'Cafe';
SELECT tags, complete_tags(name, known => tags) FROM (SELECT name, complete_tags(name) AS tags FROM places WHERE id <= 30) q;

-- case: COPY
COPY (SELECT id, name, complete_tags(name, hours, lat, lon, culture, known => tags), best_tag(name) FROM places) TO STDOUT;
COPY (SELECT best_tag(name), complete_tags(name, threshold => 0.1), name FROM places) TO STDOUT WITH CSV HEADER;
COPY (SELECT * FROM (SELECT best_tag(name, culture => 'Japan') FROM places) q) TO STDOUT (FORMAT csv);
-- error: 22023
COPY (SELECT id, best_tag(name, lat => lat::float8, lon => lon) FROM imports WHERE id > 80) TO STDOUT;

-- case: COPY escapes what it must
COPY (SELECT complete_tags('Corner Bakery', known => ARRAY[E'\b\t\n\x0b\f\r\x07\x0e', '\ " , ; |', NULL]), best_tag(NULL), 'a,b') TO STDOUT;
COPY (SELECT complete_tags('Corner Bakery', known => ARRAY[E'\t\n', '\ " , ; |']), best_tag(NULL)) TO STDOUT (DELIMITER ',');
COPY (SELECT complete_tags(NULL, known => ARRAY[k]), 1 FROM unnest(ARRAY['a;b', 'a|b', 'a', E'\n', 'a,b']) k) TO STDOUT CSV DELIMITER AS ';';
-- needs: Postgres 15
COPY (SELECT complete_tags(NULL, known => ARRAY[k, k]), 1 FROM unnest(ARRAY['a;b', 'a|b']) k) TO STDOUT (DELIMITER '|', HEADER, FORMAT 'text');
COPY (SELECT complete_tags(NULL, known => ARRAY[k, k]), 1 FROM unnest(ARRAY['a', E'\t']) k) TO STDOUT (FORMAT csv, DELIMITER E'\t');

-- case: COPY with options that do not stream
COPY (SELECT best_tag(name), complete_tags(name) FROM places WHERE id IN (1, 41)) TO STDOUT (FORMAT csv, FORCE_QUOTE *, NULL 'none');
COPY (SELECT best_tag(name), complete_tags(name) FROM places WHERE id = 1) TO STDOUT (FORMAT binary);
