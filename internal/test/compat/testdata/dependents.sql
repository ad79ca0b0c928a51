-- Objects that call the functions, for pg_dump to carry over. The suffix is the tests' own.
CREATE VIEW suggested AS
SELECT id, complete_tags(name || ' 支店 ''Ü''', hours, lat, lon, culture) AS tags FROM places;

CREATE VIEW scored AS
SELECT id, ARRAY(SELECT tag FROM tag_scores(name || ' 支店 ''Ü''', hours, lat, lon, culture)) AS tags FROM places;

CREATE MATERIALIZED VIEW nightly AS SELECT * FROM suggested;

CREATE FUNCTION fill_tags() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.tags := public.complete_tags(NEW.name || ' 支店 ''Ü''', NEW.hours, NEW.lat, NEW.lon, NEW.culture);
  RETURN NEW;
END $$;

CREATE TABLE arrivals (LIKE places);
CREATE TRIGGER fill_tags BEFORE INSERT ON arrivals FOR EACH ROW EXECUTE FUNCTION fill_tags();
INSERT INTO arrivals SELECT * FROM places WHERE id <= 10;
