-- case: Tableau's temporary tables
SELECT tag, count(*) AS n INTO TEMPORARY TABLE "#Tableau_1_Filter"
  FROM (SELECT best_tag(name, hours, lat, lon, culture) AS tag FROM places) "Custom SQL Query" GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5;
SELECT id FROM places JOIN "#Tableau_1_Filter" f ON f.tag IS NOT DISTINCT FROM best_tag(name, hours, lat, lon, culture);
DROP TABLE "#Tableau_1_Filter";

-- case: pandas stages a frame
BEGIN;
CREATE TEMP TABLE frame ON COMMIT DROP AS SELECT id, name, lat, lon FROM staging;
UPDATE places SET tags = complete_tags(frame.name, NULL, frame.lat, frame.lon, known => tags) FROM frame WHERE frame.id = places.id;
COMMIT;

-- case: dbt builds a view and a table
/* {"app": "dbt", "node_id": "model.complete_tags"} */ select * from (
  select id, complete_tags(name, hours, lat, lon, culture) as tags from places) as __dbt_sbq where false limit 0;
BEGIN;
create view "public"."m__dbt_tmp" as (select id, complete_tags(name, hours, lat, lon, culture) as tags from "public"."places");
alter table "public"."m__dbt_tmp" rename to "m";
create unlogged table "public"."t" as (select * from "public"."m" where id > 20) /* {"app": "dbt"} */;
COMMIT;
select count(*) as failures, count(*) != 0 as should_warn from (select tags from "public"."m" where tags is null) dbt_internal_test;

-- case: dbt adds an increment
create table t as (select id, complete_tags(name, hours, lat, lon, culture) as tags from places where id < 280);
-- simple
create temporary table "t__dbt_tmp" as (select id, complete_tags(name, hours, lat, lon, culture) as tags from staging);
  delete from t where (id) in (select (id) from "t__dbt_tmp"); insert into t ("id", "tags") (select "id", "tags" from "t__dbt_tmp");
-- needs: Postgres 15
merge into t as DBT_INTERNAL_DEST using (select id, complete_tags(name, NULL, lat, lon) as tags from places) as DBT_INTERNAL_SOURCE
  on DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id when matched then update set "tags" = DBT_INTERNAL_SOURCE."tags";

-- case: Airflow runs a file
-- simple
BEGIN; -- nightly; complete_tags(
  INSERT INTO places (id, name, hours, lat, lon) SELECT id, name, hours, lat, lon FROM staging ON CONFLICT (id) DO UPDATE SET name = excluded.name;
  UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags) WHERE id > 250;
  SELECT id, complete_tags(name, hours, lat, lon, culture) FROM places WHERE id > 250;
  DELETE FROM staging WHERE best_tag(name, hours, lat, lon) < 'M';
  COMMIT;
