-- Ways to write a call, and things that only look like one.

-- case: named arguments
SELECT id, complete_tags(lon => lon, lat => lat, hours => hours, name => name) FROM places;
SELECT id, complete_tags(name, hours, lon := lon, lat := lat, top_k := 1) || '{}' FROM places;

-- case: quoted, qualified and in capitals
SELECT "complete_tags"(name, hours, lat, lon), public.complete_tags(name, hours, lat, lon),
  "public" . "best_tag" (name, hours, lat, lon), Complete_TAGS(name, hours, lat, lon) FROM places;

-- case: Unicode escapes in the function's name
SELECT id, U&"complete\005Ftags"(name, hours, lat, lon) FROM places WHERE id < 40;

-- case: comments inside the call
SELECT id, complete_tags /* ( /* nested ) */ */ (name, -- hours, )
  hours, lat, /**/ lon) FROM places;

-- case: aliases
SELECT complete_tags(name, hours, lat, lon) tags, complete_tags(name, NULL, lat, lon) AS "a ""b"" ü",
  best_tag(name, hours, lat, lon) AS from, (complete_tags(name, hours, lat, lon)) FROM places;

-- case: beside stars
SELECT *, complete_tags(name, hours, lat, lon), p.*, best_tag(name, hours, lat, lon) FROM places p;

-- case: the name in strings and comments
SELECT 'complete_tags(name, hours, lat, lon)', $$ best_tag(1) $$, $q$ $$, complete_tags(a) $q$,
  E'\', complete_tags(name, hours, lat, lon), \'' /* , complete_tags(name, hours, lat, lon) */ FROM places -- tag_scores(
  WHERE id < 3;

-- case: awkward strings as arguments
SELECT complete_tags('Joe''s ), (Diner', NULL, 40, -74), complete_tags($a$Bar; 'Luna$a$, E'24\/7', 45, 9),
  complete_tags('Pizza '
  'Roma', NULL, 41, 12);

-- case: backslashes that escape
SET standard_conforming_strings = off;
SET escape_string_warning = off;
SELECT 'a\', complete_tags(name, hours, lat, lon), \'', complete_tags(name || '\'s', hours, lat, lon) FROM places;
SELECT count(best_tag(name || '\\', hours, lat, lon)) FROM places WHERE name <> '\'';

-- case: the name as a column, alias or table
SELECT complete_tags, best_tag.complete_tags AS tag_scores FROM (VALUES (1)) AS best_tag (complete_tags);
WITH complete_tags (a, b, c, d) AS (VALUES (1, 2, 3, 4)) SELECT * FROM complete_tags;

-- case: another schema's function
SELECT other.complete_tags(name, hours, lat, lon, culture), complete_tags(name, hours, lat, lon, culture) FROM places;

-- case: another schema's function earlier on the path
SELECT complete_tags(name, hours, lat, lon, culture) FROM places;
SET search_path = other, public;
SELECT complete_tags(name, hours, lat, lon, culture) FROM places;
SELECT public.complete_tags(name, hours, lat, lon, culture) FROM places;

-- case: a prepared statement follows the path
PREPARE q AS SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places;
EXECUTE q;
SET search_path = other, public;
EXECUTE q;

-- case: an empty path
SET search_path = '';
SELECT id, public.complete_tags(name, hours, lat, lon) FROM public.places;
SELECT * FROM public.tagged;
-- error: 42883
SELECT complete_tags(name, hours, lat, lon) FROM public.places;

-- case: several statements in one string
-- simple
SELECT best_tag('Bar Luna', NULL, 45, 9); SELECT 1;; SELECT id, complete_tags(name, hours, lat, lon) FROM places;
  SELECT count(*) FROM staging WHERE best_tag(name, hours, lat, lon) < 'M'; SELECT tags FROM places; TABLE tagged_first;

-- case: the path changes within one string
-- simple
SET search_path = other, public; SELECT complete_tags(name, hours, lat, lon, culture) FROM places;

-- case: a client in LATIN1
SET client_encoding = 'LATIN1';
SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places;
SELECT id, predicted FROM tagged;
SELECT complete_tags('Pizzeria', NULL, 41, 12, known => ARRAY['Caf' || chr(233)]);

-- case: ordinary arrays and text beside a call
SELECT tags, name, complete_tags(name, hours, lat, lon), ARRAY[name, hours], NULL::text[] FROM places;

-- case: a SELECT changes the path
SELECT complete_tags(name, hours, lat, lon, culture) FROM staging;
SELECT set_config('search_path', 'other, public', false);
SELECT complete_tags(name, hours, lat, lon, culture) FROM staging;

-- case: ALL before the arguments
SELECT complete_tags(ALL name, hours, lat, lon) FROM staging;

-- case: explicit collations
SELECT id, best_tag(name COLLATE "POSIX", hours, lat, lon), complete_tags(name COLLATE "C", hours, lat, lon)::text FROM staging;

-- case: keywords as labels
SELECT best_tag(name, hours, lat, lon) name, best_tag(name, hours, lat, lon) AS order, best_tag(name, hours, lat, lon) end,
  best_tag(name, hours, lat, lon) AS limit, best_tag(name, hours, lat, lon) AS where FROM staging;
SELECT id, best_tag(name, hours, lat, lon) AS order FROM staging ORDER BY "order", id;
SELECT best_tag(name, hours, lat, lon) AS tag, id AS limit FROM staging ORDER BY staging.id % '1', tag, id;

-- case: a column named like a clause
SELECT best_tag(name, hours, lat, lon) AS tag FROM (SELECT *, true AS limit, true AS offset FROM staging) s ORDER BY s.limit, tag;
SELECT best_tag(name, hours, lat, lon) AS tag FROM (SELECT *, true AS order FROM staging) s WHERE s.order ORDER BY tag;

-- case: a comparison that ends in a call
SELECT city IS DISTINCT FROM best_tag(name, hours, lat, lon), best_tag(name, hours, lat, lon) FROM places;
SELECT ARRAY[city, best_tag(name, hours, lat, lon), city] FROM places;

-- case: a CTE with a SEARCH clause
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 30) SEARCH DEPTH FIRST BY n SET path
  SELECT n, best_tag('Bar ' || n, NULL, 45, 9) FROM t;
