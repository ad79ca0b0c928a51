-- The curator's tables and views, made anew after each script. All places are invented.
DROP OWNED BY curator CASCADE;
SET LOCAL ROLE curator;

CREATE TABLE places (
    id int PRIMARY KEY, name text, hours text, lat float8, lon float8, culture text,
    city text, tags text[], reviewed boolean NOT NULL DEFAULT false
);
-- Each sample comes back several times: unchanged, renamed, or with an input missing or odd.
INSERT INTO places
SELECT n,
       CASE WHEN n % 41 = 0 THEN NULL WHEN n % 43 = 0 THEN '  ' WHEN n % 47 = 0 THEN s.name || ' "it''s" \ */ $$ {a,b}'
            WHEN n > 200 THEN s.name || ' ' || n ELSE s.name END,
       CASE WHEN n % 7 = 0 THEN NULL WHEN n % 53 = 0 THEN 'ask the cat' ELSE s.hours END,
       CASE WHEN n % 29 <> 0 THEN s.lat + (n / 150)::float8 / 3000 END,
       CASE WHEN n % 31 <> 0 THEN s.lon END,
       CASE n % 19 WHEN 0 THEN 'JP' WHEN 1 THEN 'pt_BR' WHEN 2 THEN '' ELSE s.culture END,
       'c' || n % 4,
       CASE n % 6 WHEN 0 THEN '{Restaurant}' WHEN 1 THEN '{"Local Favourite",Cafe}' WHEN 2 THEN '{}' ELSE s.tags END,
       n % 5 = 0
FROM generate_series(1, 300) n JOIN seed.samples s ON s.id = 1 + n % (SELECT count(*) FROM seed.samples) ORDER BY n;

-- A supplier's file: half of its ids are new.
CREATE TABLE staging AS
SELECT id + 200 AS id, 'New ' || name AS name, hours, lat, lon, culture FROM places WHERE id BETWEEN 51 AND 150;

-- Untidy text, with one row whose latitude is no number, and one whose coordinates are swapped.
CREATE TABLE imports AS
SELECT id, name::varchar(80), CASE id WHEN 70 THEN 'n/a' WHEN 90 THEN '139.7' ELSE lat::text END AS lat, lon::numeric(8, 5)
FROM places WHERE id <= 100;

CREATE TABLE cities AS SELECT * FROM (VALUES ('c0', 'DE'), ('c1', 'Italy'), ('c2', NULL), ('c9', 'FR')) AS cities (city, culture);
CREATE TABLE wanted AS SELECT * FROM (VALUES ('Cafe', 1), ('Restaurant', 2), ('Pharmacy', 3), ('Zoo', 4)) AS wanted (tag, rank);
CREATE TABLE place_tags (place_id int, tag text, source text, PRIMARY KEY (place_id, tag));
CREATE SEQUENCE tickets;

CREATE VIEW tagged AS SELECT id, name, city, lat, lon, complete_tags(name, hours, lat, lon, culture) AS predicted FROM places;
CREATE VIEW tagged_first AS SELECT id, city, predicted[1] AS tag FROM tagged WHERE city <> 'c3';
CREATE VIEW scored AS SELECT p.id, p.city, s.* FROM places p, tag_scores(p.name, p.hours, p.lat, p.lon, p.culture, 0.2) s;

CREATE FUNCTION inlined_tags(p places) RETURNS text[] LANGUAGE sql STABLE
RETURN complete_tags(p.name, p.hours, p.lat, p.lon, p.culture);
CREATE FUNCTION guess(name text) RETURNS text LANGUAGE plpgsql STABLE
AS $$ BEGIN RETURN best_tag(name, NULL, NULL, NULL); END $$;
CREATE FUNCTION tags_in(wanted text) RETURNS TABLE (id int, tags text[]) LANGUAGE plpgsql STABLE SECURITY DEFINER
AS $$ BEGIN RETURN QUERY SELECT p.id, complete_tags(name, hours, lat, lon, culture) FROM places p WHERE city = wanted; END $$;

ALTER TABLE places ENABLE ROW LEVEL SECURITY;
CREATE POLICY by_city ON places USING (current_user <> 'tenant' OR city IN ('c1', 'c2'));
GRANT SELECT ON places, staging, imports, cities, wanted, place_tags, tagged, tagged_first, scored TO reader, tenant;
GRANT UPDATE ON places TO tenant;
