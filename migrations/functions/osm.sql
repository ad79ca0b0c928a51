-- The starter model's tags in OpenStreetMap's terms, and back. An element is a JSON object of OpenStreetMap's keys and values.

-- The few terms that are not ASCII are left out where the database may lack their letters.
CREATE OR REPLACE VIEW pgtags.osm_terms AS
SELECT split_part(line, ',', 2) AS tag, split_part(line, '=', 1) AS key, substring(line FROM '=([^,]*)') AS value, split_part(line, ',', 3) AS status
FROM (
  SELECT convert_from(decode(escaped, 'escape'), 'UTF8') FROM string_to_table(pgtags.osm_mapping(), chr(10)) escaped
  WHERE escaped <> '' AND (getdatabaseencoding() = 'UTF8' OR strpos(escaped, chr(92)) = 0) OFFSET 0) lines (line);
COMMENT ON VIEW pgtags.osm_terms IS 'OpenStreetMap''s terms for the starter model''s tags. Each tag has one that is canonical or deprecated, and may have synonyms.';

-- These two are IMMUTABLE so that a plan holds their result. They change only with an upgrade, which replaces them.
CREATE OR REPLACE FUNCTION pgtags.tags_by_osm_term() RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT jsonb_object_agg(key || '=' || value, tag) FROM pgtags.osm_terms $$;

CREATE OR REPLACE FUNCTION pgtags.osm_terms_by_tag() RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT jsonb_object_agg(tag, key || '=' || value) FROM pgtags.osm_terms WHERE status <> 'synonym' $$;

CREATE OR REPLACE FUNCTION pgtags.osm_term(tag text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN pgtags.osm_terms_by_tag() ->> tag;
COMMENT ON FUNCTION pgtags.osm_term IS 'The canonical key=value of a tag of the starter model, or NULL.';

-- osm_keys has the keys that say what a place is, and then cuisine.
CREATE OR REPLACE FUNCTION pgtags.osm_keys() RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '{amenity,shop,tourism,leisure,office,craft,healthcare,cuisine}'::text[];

-- tags_from_osm reads values as internal/table does in an extract.
CREATE OR REPLACE FUNCTION pgtags.tags_from_osm(element jsonb) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
AS $$
DECLARE
  key text;
  value text;
  tag text;
  tags text[] := '{}';
BEGIN
  FOREACH key IN ARRAY pgtags.osm_keys() LOOP
    CONTINUE WHEN element ->> key IS NULL;
    -- Most values need no splitting or respelling.
    tag := pgtags.tags_by_osm_term() ->> (key || '=' || (element ->> key));
    IF tag IS NOT NULL AND tag <> ALL (tags) THEN
      tags := tags || tag;
      CONTINUE;
    END IF;
    FOREACH value IN ARRAY string_to_array(translate(lower((element ->> key) COLLATE "C"), ', ', ';_'), ';') LOOP
      tag := pgtags.tags_by_osm_term() ->> (key || '=' || btrim(value, '_'));
      IF tag IS NOT NULL AND tag <> ALL (tags) THEN
        tags := tags || tag;
      END IF;
    END LOOP;
  END LOOP;
  RETURN tags;
END $$;
COMMENT ON FUNCTION pgtags.tags_from_osm IS 'The starter model''s tags for a JSON object of OpenStreetMap''s keys and values.';
