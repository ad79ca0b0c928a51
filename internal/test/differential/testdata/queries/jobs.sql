-- A curator's jobs that only read. The rest are in scripts/jobs.sql.

-- case: try one place
SELECT complete_tags('焼鳥 ほたる', NULL, 35.66, 139.7, 'JP');

-- case: preview untagged places
SELECT id, name, complete_tags(name, hours, lat, lon, culture) FROM places WHERE tags IS NULL LIMIT 20;

-- case: find mislabelled places
SELECT id, tags FROM places WHERE tags <> '{}' AND NOT (complete_tags(name, hours, lat, lon, culture) && tags);

-- case: find untagged restaurants in a map window
SELECT id, name FROM places WHERE lat BETWEEN 36 AND 56 AND lon BETWEEN -10 AND 30
  AND 'Restaurant' = ANY (complete_tags(name, hours, lat, lon, culture)) AND ('Restaurant' = ANY (tags)) IS NOT TRUE;

-- case: chart tags by city
SELECT city, t.tag, count(*) AS n FROM places CROSS JOIN unnest(complete_tags(name, hours, lat, lon, culture)) AS t (tag)
  GROUP BY city, t.tag ORDER BY n DESC, 1, 2;

-- case: export the doubtful cases
COPY (SELECT id, name, tag, score FROM places JOIN LATERAL tag_scores(name, hours, lat, lon, culture, 0.3) ON true
  ORDER BY abs(0.5 - score), id, tag LIMIT 50) TO STDOUT (FORMAT csv, HEADER);

-- case: hit rate by culture
SELECT culture, count(*), avg(CASE WHEN complete_tags(name, hours, lat, lon, culture) && tags THEN 1 ELSE 0 END)
  FROM places WHERE reviewed GROUP BY 1;

-- case: leave an input out, on a random sample
SELECT setseed(0.25);
SELECT id, complete_tags(name, hours, lat, lon, culture) AS with_hours,
  complete_tags(culture => culture, name => name, lat => lat, lon => lon, hours => NULL) AS without_hours
  FROM places ORDER BY random() LIMIT 25;
SELECT random();

-- case: enough calls for a held window
SELECT id, copy, upper(best_tag(name || copy, hours, lat, lon, culture)) FROM places, generate_series(1, 2) copy;
