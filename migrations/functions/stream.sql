-- The functions that the proxy puts beside a streamed call.
--
-- Those in SQL that a rewritten statement calls use each parameter once, so that the planner inlines them
-- whatever the arguments are. Otherwise they would be slow, and a logged plan could show a row's values.

CREATE OR REPLACE FUNCTION pgtags.speaks_utf8() RETURNS boolean
LANGUAGE sql STABLE
RETURN pg_client_encoding() = 'UTF8' OR pg_client_encoding() = 'SQL_ASCII' AND getdatabaseencoding() = 'UTF8';

-- may_stream is needed because a rewritten statement may have been prepared under another search_path or encoding,
-- or by a proxy of another release, or be run by CREATE TABLE AS EXECUTE. Postgres checks EXECUTE on the function
-- as written, but not on that which a function ending in _at calls.
CREATE OR REPLACE FUNCTION pgtags.may_stream(marker text, written text, ours text) RETURNS boolean
LANGUAGE sql STABLE
RETURN starts_with(marker, 'v' || pgtags.protocol()::text) AND strpos(current_query(), marker) > 0 AND pgtags.speaks_utf8()
  AND to_regproc(written) = to_regproc(ours) AND has_function_privilege(to_regproc(replace(ours COLLATE "C", '_at', '')), 'execute');

-- announce_model makes sure that the proxy has the active model before rows flow, and notes for the transaction whether
-- that model takes country codes. It makes a request only if the proxy may not know the current version of pgtags.active.
-- heard_of is the version that the proxy knew when it rewrote the statement, and the setting pgtags.announced has the last
-- that this backend told it. proxy is the generation of its model cache. Both names are released, and a replaced
-- function must keep the names of its parameters.
CREATE OR REPLACE FUNCTION pgtags.announce_model(proxy text, heard_of text) RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  version pg_catalog.text := (SELECT a.xmin::pg_catalog.text FROM pgtags.active a WHERE a.one_row);
  takes_codes pg_catalog.text := pg_catalog.current_setting('pgtags.takes_codes', true);
  answer pg_catalog.text;
BEGIN
  IF (pg_catalog.texteq(version, heard_of)
      OR pg_catalog.texteq(pg_catalog.textcat(proxy, version), pg_catalog.current_setting('pgtags.announced', true))) IS NOT TRUE THEN
    answer := pg_catalog.jsonb_object_field_text(pgtags.request('M', '', NULL), 'answer');
    takes_codes := pg_catalog.split_part(answer, ' ', 2);
    answer := pg_catalog.set_config('pgtags.announced', pg_catalog.split_part(answer, ' ', 1), false);
  END IF;
  RETURN pg_catalog.set_config('pgtags.takes_codes', CASE WHEN pg_catalog.texteq(takes_codes, 'false') THEN 'false' ELSE 'true' END, true) IS NOT NULL;
END $$;

-- cannot_stream runs once for each execution. heard_of is NULL for a call that names a model, which must not wait for the active one.
CREATE OR REPLACE FUNCTION pgtags.cannot_stream(marker text, written text, ours text, proxy text, heard_of text) RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN CASE WHEN pgtags.may_stream(marker, written, ours) THEN heard_of IS NOT NULL AND NOT pgtags.announce_model(proxy, heard_of) ELSE true END;
END $$;

-- stream_marker also runs once for each execution. It adds the transaction's identity, which each streamed value carries.
-- It is STABLE, since a volatile function would change the plan of the query around it.
CREATE OR REPLACE FUNCTION pgtags.stream_marker(marker text) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN pg_catalog.textcat(marker, pg_catalog.encode(pg_catalog.decode(pgtags.transaction_id(), 'hex'), 'base64'));
END $$;

-- is_usual and is_checked are together true only of arguments that the proxy is sure to accept. All others take
-- the ordinary function, so that their errors are raised in Postgres and fail the transaction.
-- Hours that start with 010 may be a geometry, and width_bucket tests both ends of a range with one use of the parameter.
-- known_again repeats known, for the same reason. 512 stored bytes of tags may be 130 KB once they are decompressed.
CREATE OR REPLACE FUNCTION pgtags.is_usual(name text, hours text, lat float8, lon float8, threshold float8, top_k integer, known text[], known_again text[])
RETURNS boolean
LANGUAGE sql STABLE
RETURN pgtags.speaks_utf8() AND (octet_length(name) > 256 OR hours COLLATE "C" LIKE ANY (ARRAY['010%', repeat('_', 257) || '%'])
  OR abs(lat) > 90 OR abs(lon) > 180 OR width_bucket(threshold, '{0,1.0000000000000002}'::float8[]) <> 1 OR top_k < 0
  OR pg_column_size(known) > 512 OR array_lower(known_again, 1) <> 1) IS NOT TRUE;

-- Setting pgtags.checked lists the pairs of a model and a culture that are valid in this transaction.
-- It has none with a byte 1 or 2 of its own, so no other pair is part of it.
CREATE OR REPLACE FUNCTION pgtags.checked_entry(model text, culture text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN E'\x01' || replace((coalesce(model, '') || E'\x02' || coalesce(culture, '')) COLLATE "C", E'\x01', E'\x02') || E'\x01';

CREATE OR REPLACE FUNCTION pgtags.is_checked(model text, culture text) RETURNS boolean
LANGUAGE sql STABLE
RETURN strpos(current_setting('pgtags.checked', true) COLLATE "C", pgtags.checked_entry(model, culture)) > 0;

CREATE OR REPLACE FUNCTION pgtags.is_country_code(culture text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN upper(culture COLLATE "C") = ANY ('{
      AD,AE,AF,AG,AL,AM,AO,AQ,AR,AT,AU,AZ,BA,BB,BD,BE,BF,BG,BH,BI,BJ,BN,BO,BR,BS,BT,BW,BY,BZ,CA,
      CD,CF,CG,CH,CI,CL,CM,CN,CO,CR,CU,CV,CY,CZ,DE,DJ,DK,DM,DO,DZ,EC,EE,EG,EH,ER,ES,ET,FI,FJ,FM,
      FR,GA,GB,GD,GE,GH,GM,GN,GQ,GR,GT,GW,GY,HN,HR,HT,HU,ID,IE,IL,IN,IQ,IR,IS,IT,JM,JO,JP,KE,KG,
      KH,KI,KM,KN,KP,KR,KW,KZ,LA,LB,LC,LI,LK,LR,LS,LT,LU,LV,LY,MA,MC,MD,ME,MG,MH,MK,ML,MM,MN,MR,
      MT,MU,MV,MW,MX,MY,MZ,NA,NE,NG,NI,NL,NO,NP,NR,NZ,OM,PA,PE,PG,PH,PK,PL,PS,PT,PW,PY,QA,RO,RS,
      RU,RW,SA,SB,SC,SD,SE,SG,SI,SK,SL,SM,SN,SO,SR,SS,ST,SV,SY,SZ,TD,TG,TH,TJ,TL,TM,TN,TO,TR,TT,
      TV,TW,TZ,UA,UG,US,UY,UZ,VA,VC,VE,VN,VU,WS,XK,YE,ZA,ZM,ZW}');

-- check_culture adds a valid pair to that list, and has the proxy keep the model for the transaction.
-- Every row searches the list, so the pairs past its limit are left to the ordinary function.
CREATE OR REPLACE FUNCTION pgtags.check_culture(model text, culture text) RETURNS boolean
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  checked text := coalesce(current_setting('pgtags.checked', true), '');
  takes_codes text := current_setting('pgtags.takes_codes', true);
BEGIN
  IF octet_length(checked) > 16384 OR octet_length(model) > 100 OR octet_length(culture) > 128 OR concat(model, culture) COLLATE "C" ~ E'[\x01\x02]' THEN
    RETURN false;
  END IF;
  IF (model IS NULL AND takes_codes <> '' AND (coalesce(octet_length(culture), 0) = 0 OR takes_codes = 'true' AND pgtags.is_country_code(culture))) IS NOT TRUE THEN
    IF pgtags.exchange(true, 'M', pgtags.pack_text(culture), model, current_user) ->> 'answer' IS DISTINCT FROM 'valid' THEN
      RETURN false;
    END IF;
  END IF;
  RETURN set_config('pgtags.checked', checked || pgtags.checked_entry(model, culture), true) IS NOT NULL;
END $$;

-- stream_value is what the proxy swaps for an answer. textsend is quicker than convert_to, and is_usual has tested the encoding.
CREATE OR REPLACE FUNCTION pgtags.stream_value(marker text, name text, hours text, lat float8, lon float8, culture text,
                                               threshold float8, top_k integer, known text[], model text) RETURNS text
LANGUAGE sql STABLE
RETURN marker || encode(pgtags.join_fields(0, textsend(name), textsend(hours), lat, lon, textsend(culture), threshold, top_k,
  textsend(model), textsend(known::text), NULL), 'hex');

-- The stream_ functions below serve the rows and the calls that a rewritten statement does not pack itself.

-- A character of any encoding takes at most four times its bytes in UTF-8, which the proxy measures.
CREATE OR REPLACE FUNCTION pgtags.is_long(value text) RETURNS boolean
LANGUAGE sql STABLE
RETURN octet_length(value) > 256 AND (octet_length(value) > 4096 OR octet_length(convert_to(value, 'UTF8')) > 1024);

CREATE OR REPLACE FUNCTION pgtags.can_stream(name text, hours text, lat float8, lon float8, culture text,
                                             threshold float8, top_k integer, known text[], model text) RETURNS boolean
LANGUAGE sql STABLE
RETURN (pgtags.is_long(name) OR pgtags.is_long(hours)) IS NOT TRUE AND pgtags.is_usual(NULL, left(hours, 3), lat, lon, threshold, top_k, known, known)
  AND (pgtags.is_checked(model, culture) OR pgtags.check_culture(model, culture));

CREATE OR REPLACE FUNCTION pgtags.stream_complete_tags(marker text, name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL,
                                                       lon float8 DEFAULT NULL, culture text DEFAULT NULL, threshold float8 DEFAULT 0.5,
                                                       top_k integer DEFAULT NULL, known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
BEGIN
  IF pgtags.can_stream(name, hours, lat, lon, culture, threshold, top_k, known, model) THEN
    RETURN ARRAY[pgtags.stream_value(marker, name, hours, lat, lon, culture, threshold, top_k, known, model)];
  END IF;
  RETURN public.complete_tags(name, hours, lat, lon, culture, threshold, top_k, known, model);
END $$;

CREATE OR REPLACE FUNCTION pgtags.stream_best_tag(marker text, name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL,
                                                  lon float8 DEFAULT NULL, culture text DEFAULT NULL, model text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
BEGIN
  IF pgtags.can_stream(name, hours, lat, lon, culture, 0, 1, NULL, model) THEN
    RETURN pgtags.stream_value(marker, name, hours, lat, lon, culture, 0, 1, NULL, model);
  END IF;
  RETURN public.best_tag(name, hours, lat, lon, culture, model);
END $$;

CREATE OR REPLACE FUNCTION pgtags.stream_complete_tags_at(marker text, geom anycompatible, name text DEFAULT NULL, hours text DEFAULT NULL,
                                                          culture text DEFAULT NULL, threshold float8 DEFAULT 0.5, top_k integer DEFAULT NULL,
                                                          known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  middle pg_catalog.point := pgtags.lon_lat(geom);
BEGIN
  RETURN pgtags.stream_complete_tags(marker, name, hours, middle[1], middle[0], culture, threshold, top_k, known, model);
END $$;

CREATE OR REPLACE FUNCTION pgtags.stream_best_tag_at(marker text, geom anycompatible, name text DEFAULT NULL, hours text DEFAULT NULL,
                                                     culture text DEFAULT NULL, model text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  middle pg_catalog.point := pgtags.lon_lat(geom);
BEGIN
  RETURN pgtags.stream_best_tag(marker, name, hours, middle[1], middle[0], culture, model);
END $$;
