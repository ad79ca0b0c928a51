-- A user's objects on the functions, and in tables named released_*, what they gave.
CREATE VIEW answers AS
SELECT m.name AS model, id,
       ARRAY(SELECT format('%s %s', tag, score) FROM tag_scores(s.name, hours, lat, lon, culture, threshold => 0, model => m.name)) AS scores,
       ARRAY(SELECT format('%s %s', tag, score) FROM tag_scores(s.name, hours, lat, lon, culture, 0.1, 2, s.tags, m.name)) AS scores_with_known,
       complete_tags(s.name, hours, lat, lon, culture, known => s.tags, model => m.name) AS completed,
       best_tag(s.name, hours, lat, lon, culture, m.name) AS best,
       ARRAY(SELECT e::text FROM explain_tags(s.name, hours, lat, lon, culture, m.name) e WHERE id % 5 = 0) AS explained
FROM pgtags.models m, samples s WHERE m.name <> 'starter';

CREATE VIEW insights AS
SELECT ARRAY(SELECT s::text FROM pgtags.similar_tags('Pizza') s) AS similar_tags,
       ARRAY(SELECT pgtags.parse_hours(hours) FROM samples ORDER BY id) AS weeks,
       ARRAY(SELECT (model, tag)::text FROM pgtags.tags WHERE model = 'default' ORDER BY 1) AS tags,
       ARRAY(SELECT (name, active, checksum)::text FROM pgtags.models WHERE name <> 'starter' ORDER BY name) AS models,
       ARRAY(SELECT (id, action, model, previous)::text FROM pgtags.activations ORDER BY id) AS activations;

CREATE VIEW translated AS SELECT * FROM pgtags.translate_tag('Pizza', NULL, NULL);

CREATE VIEW history AS
SELECT job, target::text, state, tags_added, (SELECT count(*) FROM pgtags.backfill_tags t WHERE t.job = j.job) AS listed FROM pgtags.backfill_jobs j;

CREATE MATERIALIZED VIEW nightly AS SELECT id, complete_tags(name, hours, lat, lon, culture) AS tags FROM samples;

CREATE FUNCTION fill_tags() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.tags := public.complete_tags(NEW.name, NEW.hours, NEW.lat, NEW.lon, NEW.culture, known => NEW.tags);
  RETURN NEW;
END $$;
CREATE TABLE arrivals (LIKE samples);
CREATE TRIGGER fill_tags BEFORE INSERT ON arrivals FOR EACH ROW EXECUTE FUNCTION fill_tags();
INSERT INTO arrivals TABLE samples;

CREATE TABLE released_answers AS TABLE answers;
CREATE TABLE released_insights AS TABLE insights;
CREATE TABLE released_translated AS TABLE translated;
CREATE TABLE released_history AS TABLE history;
CREATE TABLE released_nightly AS TABLE nightly;
CREATE TABLE released_arrivals AS TABLE arrivals;

REVOKE EXECUTE ON FUNCTION explain_tags FROM PUBLIC;
