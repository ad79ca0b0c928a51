-- How tools wrap a user's query. Those that also write are in scripts/tools.sql.

-- case: Metabase
SET TIME ZONE 'Asia/Tokyo';
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
/**/ -- Metabase:: userID: 1 queryType: native
  SELECT name, complete_tags(name, hours, lat, lon, culture) FROM places;
-- params: ["%a%"]
/**/ -- Metabase:: userID: 1 queryType: MBQL
  SELECT "source"."tag" AS "tag", COUNT(*) AS "count"
  FROM (SELECT name, best_tag(name, hours, lat, lon, culture) AS tag FROM places) AS "source"
  WHERE LOWER("source"."tag") LIKE $1 GROUP BY "source"."tag" ORDER BY "source"."tag" ASC LIMIT 2000;
-- error: 42883
SELECT * FROM (SELECT complete_tags(name, hours, lat, lon) AS tags FROM places) AS "source" WHERE LOWER("source"."tags") = 'cafe';

-- case: Superset
SELECT tags AS tags, count(*) AS count
  FROM (SELECT city, complete_tags(name, hours, lat, lon, culture) AS tags FROM places) AS virtual_table
  WHERE city IN ('c1', 'c2') GROUP BY tags ORDER BY count DESC, tags LIMIT 1000;
SELECT DISTINCT city FROM (SELECT city, complete_tags(name, hours, lat, lon, culture) AS tags FROM places) AS virtual_table LIMIT 1000;

-- case: Grafana
-- simple
SET statement_timeout = '30s'; SELECT to_timestamp(floor(id / 100) * 86400) AS "time",
  best_tag(name, hours, lat, lon, culture) AS metric, count(*) AS value FROM places GROUP BY 1, 2 ORDER BY 1, 2;

-- case: Tableau
SELECT * FROM (SELECT id, best_tag(name, hours, lat, lon, culture) AS tag FROM places) "Custom SQL Query" WHERE (0 = 1);
BEGIN;
declare "SQL_CUR1" cursor with hold for SELECT CAST("Custom SQL Query"."tags" AS TEXT) AS "tags", SUM(1) AS "cnt"
  FROM (SELECT complete_tags(name, hours, lat, lon, culture) AS tags FROM places) "Custom SQL Query" GROUP BY 1 ORDER BY 1;
fetch 10 in "SQL_CUR1";
COMMIT;
fetch 2048 in "SQL_CUR1";
close "SQL_CUR1";

-- case: a held cursor is filled at commit
DECLARE c CURSOR WITH HOLD FOR SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places;
FETCH ALL c;

-- case: Power BI
select "rows"."tag" as "tag", count(1) as "a0" from (
  select "_"."tag" from (select "_"."id", "_"."tag" from (
  SELECT id, best_tag(name, hours, lat, lon, culture) AS tag FROM places) "_" where "_"."id" > 10) "_"
  where "_"."tag" is not null) "rows" group by "tag" limit 1000001;
DISCARD ALL;
select * from (SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places) "_" limit 1000001;
-- simple
SET SESSION AUTHORIZATION DEFAULT; RESET ALL; CLOSE ALL; SELECT pg_advisory_unlock_all(); DISCARD TEMP;
select * from "public"."tagged" "$Table" limit 4096;

-- case: DBeaver
SET application_name = 'DBeaver - SQLEditor';
SET search_path = "$user", public, other;
SHOW search_path;
SELECT p.*, complete_tags(name, hours, lat, lon, culture) FROM places p LIMIT 200;
SELECT COUNT(*) FROM (SELECT p.*, complete_tags(name, hours, lat, lon, culture) FROM places p) dbvrcnt;
SELECT * FROM (SELECT id, best_tag(name, hours, lat, lon, culture) FROM places) z_q WHERE best_tag = 'Cafe';
SELECT proname, pg_get_function_arguments(oid), pg_get_function_result(oid), provolatile, proisstrict FROM pg_catalog.pg_proc
  WHERE pronamespace = 'public'::regnamespace AND proname IN ('complete_tags', 'best_tag', 'tag_scores');

-- case: QGIS
SELECT * FROM (SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places) AS "subQuery_0" LIMIT 0;
SELECT * FROM (SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places) AS "subQuery_0" LIMIT 1;
-- simple
BEGIN READ ONLY;DECLARE qgis_1 BINARY CURSOR FOR SELECT "_uid_", "geom", "tags"::text, "tags" FROM (
  SELECT row_number() OVER (ORDER BY id) AS _uid_, * FROM (
  SELECT id, point(lon, lat) AS geom, complete_tags(name, hours, lat, lon, culture) AS tags FROM places) AS _subq_1_
  ) AS "subQuery_0" WHERE "geom" <@ box '(-10,30),(150,60)'
-- simple
FETCH FORWARD 2000 FROM qgis_1
-- simple
CLOSE qgis_1;COMMIT

-- case: SQLAlchemy
show standard_conforming_strings;
BEGIN;
-- params: ["IT", "0.25", "c2"]
SELECT places.id, complete_tags(places.name, places.hours, places.lat, places.lon, $1::VARCHAR, $2::FLOAT) AS complete_tags_1
  FROM places WHERE places.city = $3::VARCHAR;
DECLARE "c_7f_1" CURSOR WITHOUT HOLD FOR SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places;
FETCH FORWARD 1 FROM "c_7f_1";
FETCH FORWARD 50 FROM "c_7f_1";
FETCH FORWARD 1000 FROM "c_7f_1";
ROLLBACK;

-- case: Spark
SELECT * FROM (SELECT id, complete_tags(name, hours, lat, lon, culture) AS tags FROM places) SPARK_GEN_SUBQ_0 WHERE 1=0;
BEGIN;
SELECT "id","tags" FROM (SELECT id, complete_tags(name, hours, lat, lon, culture) AS tags FROM places) SPARK_GEN_SUBQ_0
  WHERE "id" < 150 or "id" is null;
SELECT "id","tags" FROM (SELECT id, complete_tags(name, hours, lat, lon, culture) AS tags FROM places) SPARK_GEN_SUBQ_0
  WHERE ("tags" IS NOT NULL) AND ("id" >= 150);
COMMIT;
