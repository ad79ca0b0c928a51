-- Invented places, in several scripts and with and without each input.
CREATE TABLE labelled AS
SELECT row_number() OVER (ORDER BY owner, kind, lat) AS id, format(pattern, owner) AS name,
       CASE WHEN length(owner) % 2 = 0 THEN hours END AS hours, lat + length(owner) / 100.0::float8 AS lat, lon, NULL::text AS culture, tags::text[]
FROM (VALUES ('Pizzeria %s', 1, '{Restaurant,Pizza}', 'Tu-Su 18:00-23:30'), ('Banca %s', 2, '{Bank}', 'Mo-Fr 08:30-13:00,14:30-16:00'),
             ('Аптека %s', 3, '{Pharmacy}', '24/7'), ('らーめん %s', 4, '{Restaurant,Ramen}', 'Mo-Su 11:00-02:00'),
             ('%s Bäckerei & Café', 5, '{Bakery,Cafe}', 'Mo-Sa 06:00-13:00'), ('فندق %s', 6, '{Hotel}', NULL)) AS kinds (pattern, kind, tags, hours),
     unnest('{Luna,Aurora,Ромашка,たぬき,Ölmühle,Φανάρι,Stella Blu,Harbour 12}'::text[]) AS owner,
     (VALUES (41.9, 12.5::float8), (35.6, 139.7), (48.1, 11.6), (-34.6, -58.4), (NULL, NULL)) AS positions (lat, lon);

CREATE TABLE samples AS
SELECT id, CASE WHEN id % 2 = 0 THEN upper(name) || ' 2' ELSE name END AS name, hours, lat, lon,
       (ARRAY[NULL, NULL, 'JP', 'de-DE'])[id % 4 + 1] AS culture, CASE WHEN id % 3 > 0 THEN tags[1:1] || '{Family Run}' END AS tags
FROM labelled WHERE id % 11 = 0;

-- Each table gets a backfill. A third of the rows have a person's tags.
CREATE TABLE finished (id bigint PRIMARY KEY, name text, hours text, lat float8, lon float8, tags text[]);
INSERT INTO finished SELECT id, name, hours, lat, lon, CASE id % 3 WHEN 0 THEN tags[1:1] WHEN 1 THEN '{}' END FROM labelled;
CREATE TABLE unfinished (LIKE finished INCLUDING ALL);
CREATE TABLE unfinished_starter (LIKE finished INCLUDING ALL);
CREATE TABLE before_backfill (LIKE finished);
INSERT INTO unfinished TABLE finished;
INSERT INTO unfinished_starter TABLE finished;
INSERT INTO before_backfill TABLE finished;
