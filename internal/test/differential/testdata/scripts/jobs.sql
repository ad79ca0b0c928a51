-- A curator's jobs that write. The rest are in queries/jobs.sql.

-- case: fill what is missing
BEGIN;
UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags) WHERE city = 'c1';
ROLLBACK;
UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags)
  WHERE (tags IS NULL OR tags = '{}') AND city = 'c3' RETURNING id, tags;

-- case: add to existing tags
UPDATE places AS p SET tags = (SELECT array_agg(DISTINCT tag ORDER BY tag)
  FROM unnest(complete_tags(p.name, p.hours, p.lat, p.lon, p.culture) || p.tags) tag) WHERE city = 'c2' AND NOT reviewed;

-- case: accept confident tags
INSERT INTO place_tags SELECT id, 'Restaurant', 'survey' FROM places WHERE reviewed;
INSERT INTO place_tags SELECT id, tag, 'model' FROM places CROSS JOIN LATERAL tag_scores(name, hours, lat, lon, culture)
  WHERE score > 0.8 ON CONFLICT (place_id, tag) DO NOTHING;

-- case: tag a supplier's file while merging it
-- needs: Postgres 15
MERGE INTO places AS old USING staging AS new ON old.id = new.id
  WHEN NOT MATCHED THEN INSERT (id, name, tags) VALUES (new.id, new.name, complete_tags(new.name, new.hours, new.lat, new.lon, new.culture))
  WHEN MATCHED AND old.tags IS NULL THEN UPDATE SET tags = complete_tags(new.name, new.hours, new.lat, new.lon, new.culture);

-- case: backfill in chunks
-- params: ["60"]
-- params: ["60"]
WITH chunk AS (SELECT id FROM places WHERE tags IS NULL AND name <> '' ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED)
  UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags) FROM chunk WHERE chunk.id = places.id;

-- case: publish a view and a nightly copy
CREATE VIEW suggestions AS SELECT id, city, (complete_tags(name, hours, lat, lon, culture))[1] AS suggestion FROM places;
CREATE MATERIALIZED VIEW nightly AS TABLE suggestions;
UPDATE places SET name = 'Hotel ' || name WHERE reviewed;
REFRESH MATERIALIZED VIEW nightly;
SELECT pg_get_viewdef('suggestions');

-- case: compare with earlier predictions
CREATE TABLE earlier AS SELECT id, complete_tags(name, NULL, NULL, NULL) AS tags FROM places;
SELECT id, earlier.tags, fresh.tags FROM earlier JOIN places p USING (id)
  CROSS JOIN LATERAL (SELECT complete_tags(p.name, p.hours, p.lat, p.lon, p.culture)) AS fresh (tags)
  WHERE fresh.tags IS DISTINCT FROM earlier.tags;
