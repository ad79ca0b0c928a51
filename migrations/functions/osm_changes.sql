-- The proposals for a table of osm2pgsql, as changes to OpenStreetMap's elements.

-- osm_id_sql writes the element of row t, as in way/45. ids is the type of the table's ids, as a flex style names it.
-- A wrong type would send mappers to another element, so it is taken only from the names that osm2pgsql itself gives.
CREATE OR REPLACE FUNCTION pgtags.osm_id_sql(relation regclass, ids text) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  id text := pgtags.osm_id_column(relation);
BEGIN
  IF pgtags.column_type(relation, id) IS DISTINCT FROM 'int8'::regtype THEN
    RAISE undefined_column USING MESSAGE = format('%s has no bigint column osm_id, node_id, way_id, area_id or relation_id', relation);
  ELSIF id = 'osm_id' AND pgtags.column_type(relation, 'osm_type') IS NOT NULL THEN
    RETURN $sql$CASE upper(left(concat(t.osm_type), 1)) WHEN 'N' THEN 'node/' WHEN 'W' THEN 'way/' WHEN 'R' THEN 'relation/' END || t.osm_id$sql$;
  END IF;
  ids := coalesce(ids, nullif(split_part(id, '_', 1), 'osm'), (
    SELECT CASE WHEN relname ~ '_point$' THEN 'node' WHEN relname ~ '_(polygon|line|roads)$' THEN 'area' END
    FROM pg_class WHERE oid = relation AND pgtags.column_type(relation, 'way') IS NOT NULL));
  IF (ids = ANY ('{node,way,area,relation,any}')) IS NOT TRUE THEN
    RAISE invalid_parameter_value USING MESSAGE = format(
      'the elements of %s may be nodes, ways or relations: give the type of its ids as its style does, which is node, way, area, relation or any', relation);
  END IF;
  RETURN format(CASE
    WHEN ids IN ('node', 'relation') THEN '%2$L || t.%1$I'
    WHEN ids = 'any' THEN $sql$CASE WHEN t.%1$I > 0 THEN 'node/' WHEN t.%1$I > -1e17 THEN 'way/' ELSE 'relation/' END || abs(t.%1$I) %% 100000000000000000$sql$
    ELSE $sql$CASE WHEN t.%1$I > 0 THEN 'way/' ELSE 'relation/' END || abs(t.%1$I)$sql$ END, id, ids || '/');
END $$;

-- osm_changes leaves out a key in which the row has a value that pgtags did not put there, since an editor would overwrite it.
CREATE OR REPLACE FUNCTION pgtags.osm_changes(target regclass, ids text DEFAULT NULL, tags_column text DEFAULT NULL)
RETURNS TABLE (element text, name text, key text, value text, score real, status text, lat float8, lon float8)
LANGUAGE plpgsql STABLE
SET jit = off
AS $$
DECLARE
  s pgtags.storages;
  storage CONSTANT integer := pgtags.storage_of(target, tags_column);
  shape text;
BEGIN
  SELECT (definition).* INTO s FROM pgtags.readable_storages WHERE id = storage;
  IF s.kind <> 'osm' THEN
    RAISE wrong_object_type USING MESSAGE = format('column "%s" of %s does not hold OpenStreetMap''s keys and values', s.tags_column, target);
  END IF;
  SELECT format('pgtags.lon_lat(t.%I)', s.inputs ->> 'geometry') INTO shape
  FROM pg_type WHERE oid = pgtags.column_type(target, s.inputs ->> 'geometry') AND typname IN ('geometry', 'geography');
  RETURN QUERY EXECUTE format($query$
    WITH proposed AS (
      SELECT p.key, p.name, p.score, p.status, p.tag = ANY (p.held) AS held, o.key AS osm_key, o.value
      FROM pgtags.find_proposals($1) p JOIN pgtags.osm_terms o USING (tag) WHERE p.status IN ('suggested', 'guess', 'accepted') AND o.status <> 'synonym'
    ), ranked AS (
      SELECT *, array_agg(value) FILTER (WHERE status <> 'suggested') OVER one_key AS written,
        row_number() OVER (one_key ORDER BY held DESC, status = 'accepted' DESC, score DESC, value) AS rank
      FROM proposed WINDOW one_key AS (PARTITION BY key, osm_key))
    SELECT r.element COLLATE "default", u.name, u.osm_key, u.value, u.score, u.status, r.position[1], r.position[0]
    FROM ranked u, LATERAL (SELECT %s, %s, %s FROM %s t WHERE %s LIMIT 1) r (element, position, stored)
    WHERE (u.rank = 1 OR u.osm_key = 'cuisine') AND coalesce(string_to_array(r.stored ->> u.osm_key, ';'), '{}') <@ coalesce(u.written, '{}')$query$,
    pgtags.osm_id_sql(target, ids), coalesce(shape, 'NULL::point'), pgtags.osm_element_sql(s), target, pgtags.has_key_sql(target, s.key_columns, 't'))
  USING storage;
END $$;
COMMENT ON FUNCTION pgtags.osm_changes IS 'The values that were suggested, written or accepted for a table of osm2pgsql, by element.';
