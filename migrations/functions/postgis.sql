-- The position of a PostGIS value. Nothing here names a type or a schema of PostGIS, so it may be
-- installed, moved or dropped at any time.

-- middle_of needs PostGIS on the search path. It follows internal/table/geometry: the middle of
-- the box around the corners, by the narrower way round the antimeridian. Every function and
-- operator gets exactly its own types, so that no other in PostGIS's schema can be a better match.
CREATE OR REPLACE FUNCTION pgtags.middle_of(shape anyelement) RETURNS point
LANGUAGE plpgsql STABLE STRICT
AS $$
DECLARE
  corners shape%TYPE := CASE WHEN st_srid(shape) IN (0, 4326) THEN st_points(shape) ELSE st_transform(st_points(shape), 4326) END;
  west float8 := st_xmin(corners::box3d);
  east float8 := st_xmax(corners::box3d);
  lat float8 := (st_ymin(corners::box3d) + st_ymax(corners::box3d)) / '2';
  lon float8 := (west + east) / '2';
BEGIN
  IF east - west > '180' AND west >= '-180' AND east <= '180' THEN
    west := st_xmin(st_shiftlongitude(corners)::box3d);
    east := st_xmax(st_shiftlongitude(corners)::box3d);
    lon := CASE WHEN east - west >= '180' THEN lon WHEN west + east > '360' THEN (west + east) / '2' - '360' ELSE (west + east) / '2' END;
  END IF;
  RETURN point(lon, lat);
END $$;

-- lon_lat finds PostGIS by the name of the value's type, which coalesce takes out of any domain.
-- Changing the search path keeps the plans, where EXECUTE would make one for each row.
CREATE OR REPLACE FUNCTION pgtags.lon_lat(geom anycompatible) RETURNS point
LANGUAGE plpgsql STABLE STRICT COST 1000
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  type_name text[] := parse_ident(pg_typeof(coalesce(geom, NULL))::text, false);
  path text;
BEGIN
  IF type_name[cardinality(type_name)] NOT IN ('geometry', 'geography') THEN
    RAISE datatype_mismatch USING MESSAGE = format('a position of type %s is not a PostGIS geometry or geography', pg_typeof(geom)),
      HINT = 'The position comes first, as in complete_tags_at(geom, name, hours). Cast it to geometry, or give complete_tags lat and lon as numbers.';
  END IF;
  path := set_config('search_path', concat_ws(', ', 'pg_catalog', quote_ident(type_name[cardinality(type_name) - 1]), 'pg_temp'), true);
  RETURN pgtags.middle_of(geom::geometry);
END $$;
COMMENT ON FUNCTION pgtags.lon_lat IS 'The position of a PostGIS geometry or geography of any SRID and shape, in WGS 84 degrees.';

CREATE OR REPLACE FUNCTION pgtags.lat(geom anycompatible) RETURNS float8 LANGUAGE sql STABLE AS $$ SELECT (pgtags.lon_lat(geom))[1] $$;
CREATE OR REPLACE FUNCTION pgtags.lon(geom anycompatible) RETURNS float8 LANGUAGE sql STABLE AS $$ SELECT (pgtags.lon_lat(geom))[0] $$;
COMMENT ON FUNCTION pgtags.lat IS 'The latitude of the middle of the box around a PostGIS value.';
COMMENT ON FUNCTION pgtags.lon IS 'The longitude of the middle of the box around a PostGIS value.';

-- in_degrees transforms a PostGIS geometry to WGS 84, or says why it cannot. The type gives
-- PostGIS's schema, so pgtags does not depend on the extension.
CREATE OR REPLACE FUNCTION pgtags.in_degrees(shape anyelement, OUT result text)
LANGUAGE plpgsql STABLE STRICT
AS $$
BEGIN
  EXECUTE format('SELECT %s.st_transform($1, 4326)::text', (SELECT typnamespace::regnamespace FROM pg_type WHERE oid = pg_typeof(shape)))
    INTO result USING shape;
EXCEPTION WHEN internal_error THEN
  result := 'cannot be transformed to WGS 84: ' || SQLERRM;
END $$;

-- These have names of their own, since an overload would break GRANT EXECUTE ON FUNCTION complete_tags.
-- Each needs EXECUTE on the function that it calls. geom comes first, so that a call in another order is an
-- error: PostGIS casts a geometry to text unasked.

CREATE OR REPLACE FUNCTION public.complete_tags_at(geom anycompatible, name text DEFAULT NULL, hours text DEFAULT NULL,
                                                   culture text DEFAULT NULL, threshold float8 DEFAULT 0.5, top_k integer DEFAULT NULL,
                                                   known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  middle pg_catalog.point := pgtags.lon_lat(geom);
BEGIN
  RETURN public.complete_tags(name, hours, middle[1], middle[0], culture, threshold, top_k, known, model);
END $$;
COMMENT ON FUNCTION public.complete_tags_at(anycompatible, text, text, text, float8, integer, text[], text) IS
  'complete_tags for a PostGIS geometry or geography. Needs the pgtags proxy.';

-- This is a wrapper like explain_tags.
CREATE OR REPLACE FUNCTION public.tag_scores_at(geom anycompatible, name text DEFAULT NULL, hours text DEFAULT NULL,
                                                culture text DEFAULT NULL, threshold float8 DEFAULT 0.5, top_k integer DEFAULT NULL,
                                                known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS TABLE (tag text, score real)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE ROWS 1
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  middle pg_catalog.point := pgtags.lon_lat(geom);
BEGIN
  RETURN QUERY SELECT /* pgtags wrapper */ * FROM public.tag_scores(name, hours, middle[1], middle[0], culture, threshold, top_k, known, model);
END $$;
COMMENT ON FUNCTION public.tag_scores_at(anycompatible, text, text, text, float8, integer, text[], text) IS
  'tag_scores for a PostGIS geometry or geography. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION public.best_tag_at(geom anycompatible, name text DEFAULT NULL, hours text DEFAULT NULL,
                                              culture text DEFAULT NULL, model text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  middle pg_catalog.point := pgtags.lon_lat(geom);
BEGIN
  RETURN public.best_tag(name, hours, middle[1], middle[0], culture, model);
END $$;
COMMENT ON FUNCTION public.best_tag_at(anycompatible, text, text, text, text) IS
  'best_tag for a PostGIS geometry or geography. Needs the pgtags proxy.';

-- with_points rewrites a training query so that each PostGIS column is a point in degrees, and never
-- NULL, since the proxy knows such a column by its values. It leaves any other query as it is.
CREATE OR REPLACE FUNCTION pgtags.with_points(path text, written text) RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  postgis regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'postgis');
  -- Drop a final semicolon and the comments after it, unless they have a quote: the semicolon could then be inside a string.
  subquery text := E'(\n' || regexp_replace(written COLLATE "C", E';(?:[\\s;]|--[^\\n''"$]*|/[*][^*]*[*]/)*$', '') || E'\n)';
  null_row text := format('(SELECT q.* FROM (SELECT) one LEFT JOIN (SELECT * FROM %s q LIMIT 0) q ON true) places', subquery);
  names text[];
  aliases text;
  types oid[];
  shapes oid[] := ARRAY(SELECT oid FROM pg_type WHERE typnamespace = postgis AND typname IN ('geometry', 'geography'));
BEGIN
  IF postgis IS NULL THEN
    RETURN written;
  END IF;
  names := ARRAY(SELECT json_object_keys(pgtags.first_value_of(path, 'SELECT pg_catalog.row_to_json(places.*) FROM ' || null_row)::json));
  aliases := (SELECT string_agg('c' || i, ', ') FROM generate_subscripts(names, 1) AS i);
  types := pgtags.first_value_of(path, format('SELECT ARRAY[%s]::pg_catalog.oid[] FROM %s (%s)',
    regexp_replace(aliases COLLATE "C", 'c[0-9]+', E'pg_catalog.pg_typeof(coalesce(\\&, NULL))', 'g'), null_row, aliases));
  IF NOT types && shapes THEN
    RETURN written;
  END IF;
  RETURN format('SELECT %s FROM %s places (%s)', (
    SELECT string_agg(format(CASE WHEN types[i] = ANY (shapes) THEN 'coalesce(pgtags.lon_lat(c%s)::%3$s.geometry, ''POINT EMPTY'') AS %2$I' ELSE 'c%s AS %I' END,
                             i, names[i], postgis), ', ' ORDER BY i)
    FROM generate_subscripts(names, 1) AS i), subquery, aliases);
-- Running the query as it was written gives the better message.
EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
  RETURN written;
END $$;
