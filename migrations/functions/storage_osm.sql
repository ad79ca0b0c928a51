-- The adapter for a table of osm2pgsql. A key of OpenStreetMap is in a text column of its own name, or else in the
-- tags' column, which is hstore or jsonb. The record has the model's tags, and the table their canonical terms.

-- osm_edited gives a key's value without the terms of some tags, and with those of others. Only cuisine takes several.
CREATE OR REPLACE FUNCTION pgtags.osm_edited(key text, value text, added text[], removed text[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$
DECLARE
  result text COLLATE "C" := value;
  tag text;
  term text;
BEGIN
  FOREACH tag IN ARRAY coalesce(removed, '{}') LOOP
    term := pgtags.osm_term(tag);
    IF split_part(term, '=', 1) = key AND split_part(term, '=', 2) = ANY (string_to_array(result, ';')) THEN
      result := nullif(array_to_string(array_remove(string_to_array(result, ';'), split_part(term, '=', 2)), ';'), '');
    END IF;
  END LOOP;
  FOREACH tag IN ARRAY coalesce(added, '{}') LOOP
    term := pgtags.osm_term(tag);
    IF term IS NULL THEN
      RAISE invalid_parameter_value USING MESSAGE = format('OpenStreetMap has no term for the tag "%s"', tag), HINT = 'pgtags.osm_terms lists the tags.';
    END IF;
    CONTINUE WHEN split_part(term, '=', 1) <> key;
    IF NOT pgtags.osm_has_room(key, result) THEN
      RAISE check_violation USING MESSAGE = format('%s would overwrite the row''s own %s', term, key);
    END IF;
    result := concat_ws(';', result, split_part(term, '=', 2));
  END LOOP;
  RETURN result;
END $$;

-- osm_has_room is false also for a cuisine that a style has made into JSON.
CREATE OR REPLACE FUNCTION pgtags.osm_has_room(key text, value text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN value IS NULL OR key = 'cuisine' AND left(value, 1) COLLATE "C" NOT IN ('[', '{');

CREATE OR REPLACE FUNCTION pgtags.osm_fits(element jsonb, tag text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$
DECLARE
  key text := split_part(pgtags.osm_term(tag), '=', 1);
BEGIN
  RETURN pgtags.osm_has_room(key, element ->> key);
END $$;

-- osm_edited_pairs gives each of an element's keys that an edit changes, and after it its new value or NULL.
CREATE OR REPLACE FUNCTION pgtags.osm_edited_pairs(element jsonb, added text[], removed text[]) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$
DECLARE
  pairs text[] := '{}';
  tag text;
  key text;
  value text;
  pair text[];
BEGIN
  -- Most edits only give one value each to keys that are empty, which takes far fewer steps.
  IF removed IS NULL AND added IS NOT NULL THEN
    FOREACH tag IN ARRAY added LOOP
      pair := string_to_array(pgtags.osm_term(tag), '=');
      pairs := CASE WHEN element -> pair[1] = 'null' AND pair[1] <> ALL (pairs) THEN pairs || pair WHEN NOT element ? pair[1] THEN pairs END;
      EXIT WHEN pairs IS NULL;
    END LOOP;
    IF pairs IS NOT NULL THEN
      RETURN pairs;
    END IF;
    pairs := '{}';
  END IF;
  FOREACH tag IN ARRAY coalesce(removed || added, '{}') LOOP
    key := split_part(pgtags.osm_term(tag), '=', 1);
    CONTINUE WHEN NOT element ? key;
    value := pgtags.osm_edited(key, element ->> key, added, removed);
    IF value IS DISTINCT FROM element ->> key THEN
      pairs := pairs || ARRAY[key, value];
    END IF;
  END LOOP;
  RETURN pairs;
END $$;

CREATE OR REPLACE FUNCTION pgtags.set_pairs(object jsonb, pairs text[]) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$
BEGIN
  FOR i IN 1 .. cardinality(pairs) BY 2 LOOP
    object := jsonb_set_lax(coalesce(object, '{}'), pairs[i:i], to_jsonb(pairs[i + 1]), true, 'delete_key');
  END LOOP;
  RETURN object;
END $$;

-- osm_columns gives those of some keys that have a column. A generated one only repeats what is in the tags.
CREATE OR REPLACE FUNCTION pgtags.osm_columns(s pgtags.storages, keys text[]) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY(
  SELECT attname::text COLLATE "default" FROM pg_attribute
  WHERE attrelid = s.target AND attname = ANY (keys::name[]) AND attgenerated = ''
    AND pgtags.column_type(s.target, attname::text) = ANY ('{text,varchar}'::regtype[]) ORDER BY attnum);

-- osm_value_sql writes the value of a key in row t. columns is from osm_columns.
CREATE OR REPLACE FUNCTION pgtags.osm_value_sql(s pgtags.storages, key text, columns text[]) RETURNS text
LANGUAGE sql STABLE
RETURN format(CASE WHEN key = ANY (columns) THEN 'coalesce(t.%2$I::text, %1$s)' ELSE '%s' END, pgtags.read_sql(s.target, ARRAY[s.tags_column, key]), key);

-- osm_values_sql lists the values of some keys in row t.
CREATE OR REPLACE FUNCTION pgtags.osm_values_sql(s pgtags.storages, keys text[]) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  columns text[] := pgtags.osm_columns(s, keys);
BEGIN
  RETURN (SELECT string_agg(pgtags.osm_value_sql(s, key, columns), ', ' ORDER BY n) FROM unnest(keys) WITH ORDINALITY k (key, n));
END $$;

CREATE OR REPLACE FUNCTION pgtags.osm_element_sql(s pgtags.storages, keys text[] DEFAULT pgtags.osm_keys()) RETURNS text
LANGUAGE sql STABLE
RETURN format('jsonb_object(%L::text[], ARRAY[%s]::text[])', keys, pgtags.osm_values_sql(s, keys));

-- tags_of_term is NULL for an unknown term. It is in PL/pgSQL so that a session works the mapping out only once.
CREATE OR REPLACE FUNCTION pgtags.tags_of_term(term text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$
BEGIN
  RETURN nullif(ARRAY[pgtags.tags_by_osm_term() ->> term], '{NULL}');
END $$;

-- osm_tags_sql writes tags_from_osm for some keys of row t. Most places have just one value, which a single lookup finds.
CREATE OR REPLACE FUNCTION pgtags.osm_tags_sql(s pgtags.storages, keys text[]) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  columns text[] := pgtags.osm_columns(s, keys);
BEGIN
  RETURN format($sql$coalesce(pgtags.tags_of_term(concat(%s)), pgtags.tags_from_osm(%s))$sql$,
    (SELECT string_agg(format('%L || %s', key || '=', pgtags.osm_value_sql(s, key, columns)), ', ') FROM unnest(keys) key), pgtags.osm_element_sql(s, keys));
END $$;

-- osm_has_any_sql says that row t has one of some keys. hstore's own operator would sort the list again for each row.
CREATE OR REPLACE FUNCTION pgtags.osm_has_any_sql(s pgtags.storages, keys text[]) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  hstore regnamespace := pgtags.hstore_schema(pgtags.column_type(s.target, s.tags_column));
BEGIN
  RETURN format(CASE WHEN hstore IS NULL THEN '((t.%2$I::jsonb ?| %3$L::text[]) IS TRUE%4$s)' ELSE '((%5$L::jsonb ?| %1$s.akeys(t.%2$I::%1$s.hstore)) IS TRUE%4$s)' END,
    hstore, s.tags_column, keys, (SELECT string_agg(format(' OR t.%I IS NOT NULL', name), '') FROM unnest(pgtags.osm_columns(s, keys)) name), jsonb_object(keys, keys));
END $$;

-- osm_place_sql says that row t is a place. A kind that the model does not know rules that out, since the name
-- would mislead: a bench or a ticket machine is named after its neighbour. Most named rows with no kind at all are road junctions
-- and closed shops. So those count only if they have a cuisine or hours, and are not marked as a gate or as closed.
CREATE OR REPLACE FUNCTION pgtags.osm_place_sql(s pgtags.storages) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  kinds CONSTANT text[] := array_remove(pgtags.osm_keys(), 'cuisine');
  other_things CONSTANT text[] := '{highway,railway,public_transport,aerialway,waterway,route,boundary,place,disused,abandoned}';
  gate_or_closed CONSTANT text[] := '{barrier,entrance,end_date}'::text[] || ARRAY(
    SELECT stage || ':' || kind FROM unnest('{disused,abandoned,was,closed,demolished,removed,construction}'::text[]) stage, unnest(kinds) kind);
BEGIN
  RETURN format('CASE WHEN coalesce(%s) IS NULL OR %s THEN false WHEN %s THEN cardinality(%s) > 0 ELSE %s AND NOT %s END',
    pgtags.input_sql(s.target, s.inputs -> 'name'), pgtags.osm_has_any_sql(s, other_things), pgtags.osm_has_any_sql(s, kinds),
    pgtags.osm_tags_sql(s, kinds), pgtags.osm_has_any_sql(s, '{cuisine,opening_hours}'), pgtags.osm_has_any_sql(s, gate_or_closed));
END $$;

CREATE OR REPLACE FUNCTION pgtags.osm_adapter(s pgtags.storages, OUT tags text, OUT edited text, OUT fits text)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  base regtype := pgtags.column_type(s.target, s.tags_column);
  hstore regnamespace := pgtags.hstore_schema(base);
  keys text[] := ARRAY(SELECT unnest(pgtags.osm_keys()) EXCEPT SELECT unnest(pgtags.osm_columns(s, pgtags.osm_keys())) ORDER BY 1);
  pairs text := format('pgtags.osm_edited_pairs(%s, u.added, u.removed)', pgtags.osm_element_sql(s, keys));
BEGIN
  IF hstore IS NULL AND base IS DISTINCT FROM 'jsonb'::regtype THEN
    RAISE undefined_column USING MESSAGE = format('pgtags knows the tags of %s as hstore or jsonb called "%s", which it no longer has', s.target, s.tags_column);
  END IF;
  tags := format($sql$(CASE WHEN %s THEN %s ELSE '{}' END COLLATE "C")$sql$, pgtags.osm_has_any_sql(s, pgtags.osm_keys()), pgtags.osm_tags_sql(s, pgtags.osm_keys()));
  fits := format('pgtags.osm_fits(%s, u.tag)', pgtags.osm_element_sql(s));
  edited := CASE WHEN hstore IS NULL THEN format('pgtags.set_pairs(t.%I::jsonb, %s)', s.tags_column, pairs)
    -- Deleting pairs whose value is NULL takes out the keys that the edit has emptied.
    ELSE format($sql$%1$s.delete(%1$s.hs_concat(coalesce(t.%2$I::%1$s.hstore, ''), %1$s.hstore(%3$s)), %1$s.hstore(%4$L::text[], NULL::text[]))$sql$,
      hstore, s.tags_column, pairs, keys) END;
END $$;

-- osm_read_sql gives a job the values of osm_keys in a place. It gives an empty list for another row that may hold guesses,
-- and NULL for one to pass over. Rows that share their id, as the parts of a multipolygon may, cannot be told apart.
CREATE OR REPLACE FUNCTION pgtags.osm_read_sql(s pgtags.storages) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  -- Any other key is unique.
  alone text := CASE WHEN pgtags.osm_id_column(s.target) = ANY (s.key_columns) THEN format('NOT EXISTS (SELECT FROM %s o WHERE %s OFFSET 1)',
    pgtags.qualified(s.target), (SELECT string_agg(format('o.%1$I = t.%1$I', name), ' AND ') FROM unnest(s.key_columns) name)) ELSE 'true' END;
BEGIN
  RETURN format($sql$CASE WHEN %s THEN CASE WHEN %s THEN ARRAY[%s]::text[] END WHEN coalesce(%3$s) IS NOT NULL AND %2$s THEN '{}' END$sql$,
    pgtags.osm_place_sql(s), alone, pgtags.osm_values_sql(s, pgtags.osm_keys()));
END $$;

-- osm_unlabelled_sql says, for training, that a place without a cuisine among its own tags o.tags has an unknown one.
-- Training refuses a group that holds no tag, so this is left unsaid for a table without cuisines.
CREATE OR REPLACE FUNCTION pgtags.osm_unlabelled_sql(s pgtags.storages) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN format($sql$CASE WHEN NOT EXISTS (SELECT FROM unnest(o.tags) tag WHERE starts_with(pgtags.osm_term(tag), 'cuisine='))
    AND EXISTS (SELECT FROM %s t WHERE cardinality(pgtags.tags_from_osm(%s)) > 0) THEN 'Cuisine' END$sql$, pgtags.qualified(s.target), pgtags.osm_element_sql(s, '{cuisine}'));
END $$;

CREATE OR REPLACE FUNCTION pgtags.osm_id_column(relation regclass) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT name FROM unnest('{osm_id,node_id,way_id,area_id,relation_id}'::text[]) name WHERE pgtags.column_type(relation, name) IS NOT NULL LIMIT 1);

-- holds_osm says whether a column has OpenStreetMap's keys and values, as any hstore is taken to. A jsonb column may
-- instead hold lists of tags. An earlier job decides that, or else the first rows, or else whether the table has an id of osm2pgsql.
CREATE OR REPLACE FUNCTION pgtags.holds_osm(relation regclass, column_name text, OUT holds boolean)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  base regtype := pgtags.column_type(relation, column_name);
BEGIN
  IF base IS DISTINCT FROM 'jsonb'::regtype THEN
    holds := pgtags.hstore_schema(base) IS NOT NULL;
    RETURN;
  END IF;
  EXECUTE format($query$SELECT coalesce(
    (SELECT bool_or(kind = 'osm') FROM pgtags.readable_storages WHERE target = $1 AND tags_column = $2),
    (SELECT bool_or(jsonb_typeof(tags) = 'object' AND ($3 OR tags ?| (pgtags.osm_keys() || text 'opening_hours')))
     FROM (SELECT %I::jsonb FROM %s WHERE %1$I IS NOT NULL LIMIT 1000) first_rows (tags)), $3)$query$, column_name, relation)
  INTO holds USING relation, column_name, pgtags.osm_id_column(relation) IS NOT NULL;
END $$;

-- osm_storage is for training from SQL on a table that has had no job.
CREATE OR REPLACE FUNCTION pgtags.osm_storage(relation regclass, OUT s pgtags.storages)
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  SELECT relation, 'osm', '{}', 'tags', '{}' INTO s.target, s.kind, s.key_columns, s.tags_column, s.options;
  s.inputs := (
    SELECT jsonb_object_agg(role, input ORDER BY n DESC) FROM (
      SELECT role, jsonb_build_object('sql', pgtags.osm_values_sql(s, ARRAY[key]), 'reads', jsonb_build_array(ARRAY[key], ARRAY['tags', key])), 0
      FROM (VALUES ('name', 'name'), ('hours', 'opening_hours')) v (role, key)
      UNION ALL
      SELECT CASE WHEN attname IN ('lat', 'lon') THEN attname::text ELSE 'geometry' END, to_jsonb(attname), attnum FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
      WHERE attrelid = relation AND (attname IN ('lat', 'lon') OR typname IN ('geometry', 'geography'))) inputs (role, input, n));
END $$;
