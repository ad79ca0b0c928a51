-- Calls that the statement's text does not show.

-- case: a row trigger
CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  NEW.tags := complete_tags(NEW.name, NEW.hours, NEW.lat, NEW.lon, NEW.culture, known => NEW.tags);
  PERFORM nextval('tickets'); RETURN NEW; END $$;
CREATE TRIGGER fill BEFORE INSERT OR UPDATE ON places FOR EACH ROW EXECUTE FUNCTION fill();
INSERT INTO places (id, name, hours, lat, lon) SELECT id + 1000, name, hours, lat, lon FROM staging;
UPDATE places SET name = 'Hotel ' || name, city = best_tag(name, hours, lat, lon) WHERE reviewed;
-- stdin: 2001,Pizzeria Il Vulcano,40.85,14.25
-- stdin: 2002,Apotheke am Markt,,
-- simple
COPY places (id, name, lat, lon) FROM STDIN (FORMAT csv);

-- case: a statement trigger with a transition table
CREATE FUNCTION record_tags() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO place_tags SELECT id, tag, 'trigger' FROM changed, tag_scores(name, hours, lat, lon); RETURN NULL; END $$;
CREATE TRIGGER record_tags AFTER UPDATE ON places REFERENCING NEW TABLE AS changed EXECUTE FUNCTION record_tags();
UPDATE places SET reviewed = true WHERE city = 'c1';

-- case: a deferred trigger asks during COMMIT
CREATE FUNCTION record_best() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO place_tags VALUES (NEW.id, coalesce(best_tag(NEW.name, NEW.hours, NEW.lat, NEW.lon), '')); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER record_best AFTER UPDATE ON places INITIALLY DEFERRED FOR EACH ROW
  WHEN (complete_tags(NEW.name, NULL, NULL, NULL) <> '{}') EXECUTE FUNCTION record_best();
BEGIN;
UPDATE places SET reviewed = true WHERE id < 50;
COMMIT;
UPDATE places SET reviewed = true WHERE id > 280;

-- case: materialized views
CREATE MATERIALIZED VIEW m AS SELECT id, complete_tags(name, hours, lat, lon) FROM places WITH NO DATA;
CREATE UNIQUE INDEX ON m (id);
REFRESH MATERIALIZED VIEW m;
UPDATE places SET name = 'Hotel ' || name WHERE reviewed;
REFRESH MATERIALIZED VIEW CONCURRENTLY m;

-- case: views of other kinds
CREATE VIEW barrier WITH (security_barrier) AS SELECT id, best_tag(name, hours, lat, lon) AS tag FROM places WHERE reviewed;
-- needs: Postgres 15
CREATE VIEW invoker WITH (security_invoker) AS SELECT id, complete_tags(name, hours, lat, lon) FROM places;
CREATE TEMP VIEW renamed (a, b) AS SELECT id, complete_tags(name, hours, lat, lon) FROM staging UNION ALL TABLE invoker;
GRANT SELECT ON barrier, invoker TO tenant;
SELECT * FROM renamed WHERE a > 100;
SET ROLE tenant;
SELECT * FROM barrier WHERE tag < 'M';
SELECT * FROM invoker;

-- case: an updatable view
CREATE VIEW eateries AS SELECT * FROM places WHERE best_tag(name, hours, lat, lon) = 'Restaurant' WITH CHECK OPTION;
UPDATE eateries SET reviewed = true;
DELETE FROM tagged WHERE predicted = '{}';

-- case: a view that is replaced
SELECT * FROM tagged;
CREATE OR REPLACE VIEW tagged AS SELECT id, name, city, lat, lon, complete_tags(city || name, NULL, lat, lon, 'JP') AS predicted FROM places;
SELECT * FROM tagged;

-- case: defaults, checks and USING
ALTER TABLE staging ADD COLUMN tags text[] DEFAULT complete_tags('Bar Luna', NULL, 45, 9);
ALTER TABLE staging ALTER COLUMN culture TYPE text[] USING complete_tags(name, hours, lat, lon, culture);
ALTER TABLE staging ADD CHECK (best_tag(name, hours, lat, lon) <> 'No Such Tag');
INSERT INTO staging (id, name) VALUES (1, 'Hotel Luna');
-- error: 42P17
CREATE INDEX ON places (best_tag(name, hours, lat, lon));

-- case: a rule
CREATE RULE record_best AS ON DELETE TO staging DO ALSO
  INSERT INTO place_tags VALUES (OLD.id, coalesce(best_tag(OLD.name, OLD.hours, OLD.lat, OLD.lon), ''));
DELETE FROM staging WHERE id % 2 = 0;

-- case: function bodies are stored as written
CREATE FUNCTION quoted() RETURNS SETOF text[] LANGUAGE sql AS 'SELECT complete_tags(name, hours, lat, lon) FROM staging';
CREATE FUNCTION atomic() RETURNS SETOF text[] LANGUAGE sql BEGIN ATOMIC
  SELECT 1; SELECT complete_tags(name, hours, lat, lon) FROM staging; END;
SELECT quoted() UNION ALL SELECT atomic();
SELECT pg_get_functiondef('quoted'::regproc), pg_get_functiondef('atomic'::regproc);

-- case: a procedure that commits
CREATE PROCEDURE backfill() LANGUAGE plpgsql AS $$ BEGIN FOR n IN 0..2 LOOP
  UPDATE places SET tags = complete_tags(name, hours, lat, lon, known => tags) WHERE city = 'c' || n;
  IF n = 1 THEN ROLLBACK; ELSE COMMIT; END IF; END LOOP; END $$;
CALL backfill();

-- case: a function with its own settings
CREATE FUNCTION pinned(name text) RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog SET extra_float_digits = -15
  AS 'SELECT public.best_tag(name, NULL, 48.8582, 2.3701)';
SELECT id, pinned(name), lower(best_tag(name, hours, lat, lon)) FROM staging;

-- case: an overload in the same schema
SELECT complete_tags(name, NULL, 45, 9) FROM imports;
CREATE FUNCTION complete_tags(name varchar, hours text, lat int, lon int) RETURNS text[] LANGUAGE sql RETURN ARRAY['overload'];
SELECT complete_tags(name, NULL, 45, 9), complete_tags(name::text, NULL, 45.5::float8, 9::float8) FROM imports;

-- case: partitions
CREATE TABLE parts (LIKE places) PARTITION BY LIST (city);
CREATE TABLE part_one PARTITION OF parts FOR VALUES IN ('c1', 'Cafe');
CREATE TABLE part_rest PARTITION OF parts DEFAULT;
INSERT INTO parts TABLE places;
UPDATE parts SET city = best_tag(name, hours, lat, lon);
SELECT id FROM parts WHERE city = best_tag('Café Luna', NULL, 48, 11);

-- case: parallel plans
-- simple
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
SELECT id, complete_tags(name, hours, lat, lon) FROM staging;
SELECT best_tag(name, hours, lat, lon), count(*) FROM staging GROUP BY 1;

-- case: columns of different collations
-- needs: ICU
CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
CREATE TABLE mixed AS SELECT id, (CASE WHEN id % 2 = 0 THEN upper(name) ELSE name END) COLLATE blind AS name,
  hours COLLATE "POSIX" AS hours, lat, lon, ARRAY['CAFE', 'restaurant'] COLLATE blind AS tags FROM places WHERE id < 120;
SELECT id, complete_tags(name, hours, lat, lon), best_tag(name, NULL, lat, lon) FROM mixed;
SELECT id, cardinality(complete_tags(name, hours, lat, lon)), s.* FROM mixed, tag_scores(name, NULL, lat, lon, known => tags) s;
UPDATE mixed SET tags = complete_tags(name, NULL, lat, lon, known => tags);

-- case: an argument's function speaks once for each row
CREATE FUNCTION loud(name text) RETURNS text LANGUAGE plpgsql STABLE AS $$ BEGIN RAISE WARNING 'saw %', name; RETURN name; END $$;
SELECT lower(best_tag(loud(name), hours, lat, lon)) FROM staging LIMIT 60;
