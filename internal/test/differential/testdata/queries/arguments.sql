-- What each argument means, as a whole output column and inside an expression.

-- case: literals of unknown type
SELECT complete_tags('らーめん 月うさぎ', NULL, 34.67, 135.5, 'JP');
SELECT best_tag('Bäckerei Morgenrot', 'Mo-Sa 06:00-13:00', '48.14', '11.56');
SELECT * FROM tag_scores('Pizzeria Il Vulcano', NULL, 41, 12, threshold => 0.01);

-- case: every function over a table
SELECT name, complete_tags(name, hours, lat, lon, culture) FROM places;
SELECT name, best_tag(name, hours, lat, lon, culture) FROM places;
SELECT id, tag_scores(name, hours, lat, lon, culture) FROM places;

-- case: no culture
SELECT id, complete_tags(name, hours, lat, lon), best_tag(name, hours, lat, lon) FROM places;

-- case: short calls
SELECT complete_tags('Joe''s Pizza'), best_tag('Joe''s Pizza', NULL), complete_tags(NULL), best_tag();
SELECT id, complete_tags(name), best_tag(name, lon => lon, lat => lat), complete_tags(hours => hours) FROM places;
SELECT id, s.* FROM places, tag_scores(name, known => tags) s WHERE best_tag(name, culture => culture) IS NOT NULL;

-- case: all arguments by position
SELECT id, complete_tags(name, hours, lat, lon, culture, 0.05, 4, tags, NULL) FROM places;
SELECT complete_tags('Bar Luna', NULL, 45, 9, model => ''), best_tag('Bar Luna', NULL, 45, 9, '', '');

-- case: blank names
SELECT n, complete_tags(n, NULL, 1, 1), best_tag(n, NULL, 1, 1), (SELECT count(*) FROM tag_scores(n, NULL, 1, 1))
  FROM unnest(ARRAY[NULL, '', ' ', E'\t\n', U&'\3000', U&'\00A0']) n;
SELECT n, complete_tags(n, NULL, 1, 1) IS NULL FROM unnest(ARRAY[NULL, '', ' ', E'\t\n', U&'\3000', U&'\00A0']) n;

-- case: thresholds and top_k
SELECT t, k, complete_tags('Bar Luna', NULL, 45, 9, NULL, t, k)
  FROM unnest('{0,0.001,0.5,1}'::float8[] || NULL::float8) t, unnest(ARRAY[0, 1, 3, 70000, 2147483647, NULL]) k;
SELECT t, k, complete_tags('Bar Luna', NULL, 45, 9, NULL, t, k)::text
  FROM unnest('{0,0.001,0.5,1}'::float8[] || NULL::float8) t, unnest(ARRAY[0, 1, 3, 70000, 2147483647, NULL]) k;

-- case: the whole vocabulary for many rows
SELECT id, cardinality(complete_tags(name, hours, lat, lon, threshold => 0)) FROM places WHERE id < 60;
SELECT id, tag, score FROM places, tag_scores(name, hours, lat, lon, threshold => 0) WHERE id < 4;

-- case: a score as the threshold keeps its tag
SELECT id, s.tag = ANY (complete_tags(name, hours, lat, lon, threshold => s.score))
  FROM places, tag_scores(name, hours, lat, lon, threshold => 0, top_k => 2) s WHERE id < 50;

-- case: known tags lead
SELECT id, complete_tags(name, hours, lat, lon, culture, known => tags) FROM places;
SELECT id, s.* FROM places, tag_scores(name, hours, lat, lon, culture, known => tags) WITH ORDINALITY s;

-- case: odd known tags
SELECT complete_tags(n, NULL, 48, 11, known => k) FROM unnest(ARRAY['Pizzeria Roma', '', NULL]) n,
  (VALUES ('{}'), (ARRAY['x', 'x', NULL]), ('{{a,Pizza},{b,c}}'), ('[5:6]={Pizza,z}'), (ARRAY['NULL', '', 'a"b\c', '寿司', ' '])) v (k);
SELECT complete_tags(n, NULL, 48, 11, known => k)::text FROM unnest(ARRAY['Pizzeria Roma', '', NULL]) n,
  (VALUES ('{}'), (ARRAY['x', 'x', NULL]), ('{{a,Pizza},{b,c}}'), ('[5:6]={Pizza,z}'), (ARRAY['NULL', '', 'a"b\c', '寿司', ' '])) v (k);
SELECT * FROM tag_scores('Pizzeria Roma', NULL, 48, 11, known => ARRAY[['x', NULL], ['Pizza', 'x']]);

-- case: completing twice changes nothing
SELECT id, complete_tags(name, hours, lat, lon, known => complete_tags(name, hours, lat, lon, known => tags)) FROM places;

-- case: one call names the place for another
SELECT id, complete_tags(best_tag(name, hours, lat, lon), NULL, lat, lon) FROM places WHERE id < 100;

-- case: spellings of a culture
SELECT c, complete_tags('Bar Luna', NULL, 45, 9, c, 0.05)
  FROM unnest(ARRAY['JP', 'jpn', 'Japan', 'UK', 'ja-JP', 'pt_BR', 'AQ', '', ' ', NULL]) c;

-- case: missing inputs are not zeros or empty strings
SELECT h, a, o, s.* FROM unnest(ARRAY[NULL, '', '24/7']) h, unnest(ARRAY[NULL, 0, '-0', 51.5]::float8[]) a,
  unnest(ARRAY[NULL, 0, 180]::float8[]) o, tag_scores('Blue Ibis', h, a, o, NULL, 0, 1) s;

-- case: arguments that only differ in where they are split
SELECT n, s.* FROM generate_series(0, 40) n,
  tag_scores(left('Cafe 24/7', n % 10), substr('Cafe 24/7', n % 10 + 1), NULL, NULL, NULL, 0, 1) s;

-- case: implicit casts
SELECT id, complete_tags(name, NULL, 45::smallint, lon), best_tag(name::char(30), ''::name, 45.5::real, id) FROM imports;

-- case: long names
SELECT id, complete_tags(repeat(name, 20), hours, lat, lon) FROM places WHERE id < 40;
SELECT id, complete_tags(repeat(name, 20), hours, lat, lon) || '{}' FROM places WHERE id < 40;

-- case: bound parameters
-- params: ["Pizzeria Il Vulcano", null, "40.85", "14.25", "IT"]
SELECT complete_tags($1, $2, $3, $4, $5);
-- params: ["Cafe", "c1", "0.3"]
SELECT id FROM places WHERE $1 = ANY (complete_tags(name, hours, lat, lon, threshold => $3)) AND city = $2;
-- params: ["{Bar,\"it's\"}", "2", "100"]
SELECT id, complete_tags(name, hours, lat, lon, known => $1, top_k => $2)::text FROM places ORDER BY id LIMIT $3;
-- params: [null, " 'x' \\ $1"]
SELECT count(best_tag(name || $2, $1, lat, lon)) FROM places;

-- case: a prepared statement past its switch to a generic plan
-- params: ["c0", "JP"]
-- params: ["c1", "JP"]
-- params: ["c1", "DE"]
-- params: ["c2", null]
-- params: ["c9", "IT"]
-- params: ["c3", "IT"]
-- params: ["c0", "US"]
SELECT id, complete_tags(name, hours, lat, lon, $2), upper(best_tag(name, hours, lat, lon, $2)) FROM places WHERE city = $1;
