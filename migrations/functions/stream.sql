-- The functions that the proxy puts beside a streamed call.

-- announce_model makes sure that the proxy has the active model before rows flow, since it
-- cannot ask then. A version of pgtags.active needs telling once: the statement's text says
-- which the proxy had heard of when it was written, and the setting which it has since.
-- After the version, the answer lists the model's own cultures, which hold for the transaction.
CREATE OR REPLACE FUNCTION pgtags.announce_model(proxy text, heard_of text) RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  version pg_catalog.text := (SELECT a.xmin::pg_catalog.text FROM pgtags.active a WHERE a.one_row);
  answer pg_catalog.text;
  announced pg_catalog.text;
BEGIN
  IF (pg_catalog.texteq(version, heard_of)
      OR pg_catalog.texteq(pg_catalog.textcat(proxy, version), pg_catalog.current_setting('pgtags.announced', true))) IS NOT TRUE THEN
    answer := pg_catalog.jsonb_object_field_text(pgtags.request('M', '', NULL), 'answer');
    announced := pg_catalog.set_config('pgtags.announced', pg_catalog.split_part(answer, E'\x01', 1), false);
    answer := pg_catalog.set_config('pgtags.cultures', pg_catalog.substr(answer, pg_catalog.int4inc(pg_catalog.length(announced))), true);
  END IF;
  RETURN true;
END $$;

-- cannot_stream runs once for each execution of a rewritten statement, which may have been
-- prepared under another search_path or encoding, or by a proxy of another release, or be run
-- by CREATE TABLE AS EXECUTE. Postgres checks EXECUTE on the function as written, but not on that which a function ending in _at calls.
CREATE OR REPLACE FUNCTION pgtags.cannot_stream(marker text, written text, ours text, proxy text, heard_of text) RETURNS boolean
LANGUAGE sql STABLE
RETURN CASE WHEN starts_with(marker, 'v' || pgtags.protocol()::text) AND strpos(current_query(), marker) > 0
  AND to_regproc(written) = to_regproc(ours) AND has_function_privilege(to_regproc(replace(ours COLLATE "C", '_at', '')), 'execute')
  AND (pg_client_encoding() = 'UTF8' OR pg_client_encoding() = 'SQL_ASCII' AND getdatabaseencoding() IN ('UTF8', 'SQL_ASCII'))
THEN NOT pgtags.announce_model(proxy, heard_of) ELSE true END;

-- stream_marker also runs once for each execution. By it each row says which transaction it is of.
CREATE OR REPLACE FUNCTION pgtags.stream_marker(marker text) RETURNS text
LANGUAGE sql VOLATILE
RETURN marker || pgtags.transaction_id();

-- A character of any encoding takes at most four times its bytes in UTF-8, which the proxy measures.
CREATE OR REPLACE FUNCTION pgtags.is_long(value text) RETURNS boolean
LANGUAGE sql STABLE
RETURN octet_length(value) > 256 AND (octet_length(value) > 4096 OR octet_length(convert_to(value, 'UTF8')) > 1024);

-- can_pack_culture reads the list that udf/stream.go describes.
CREATE OR REPLACE FUNCTION pgtags.can_pack_culture(culture text) RETURNS boolean
LANGUAGE sql STABLE
RETURN culture IS NULL OR culture = '' COLLATE "C"
  OR strpos(current_setting('pgtags.cultures', true), E'\x01' || culture COLLATE "C" || E'\x01') > 0 AND strpos(culture COLLATE "C", E'\x01') = 0
  OR right(current_setting('pgtags.cultures', true), 1) IS DISTINCT FROM '!' COLLATE "C" AND upper(culture COLLATE "C") = ANY ('{
      AD,AE,AF,AG,AL,AM,AO,AQ,AR,AT,AU,AZ,BA,BB,BD,BE,BF,BG,BH,BI,BJ,BN,BO,BR,BS,BT,BW,BY,BZ,CA,
      CD,CF,CG,CH,CI,CL,CM,CN,CO,CR,CU,CV,CY,CZ,DE,DJ,DK,DM,DO,DZ,EC,EE,EG,EH,ER,ES,ET,FI,FJ,FM,
      FR,GA,GB,GD,GE,GH,GM,GN,GQ,GR,GT,GW,GY,HN,HR,HT,HU,ID,IE,IL,IN,IQ,IR,IS,IT,JM,JO,JP,KE,KG,
      KH,KI,KM,KN,KP,KR,KW,KZ,LA,LB,LC,LI,LK,LR,LS,LT,LU,LV,LY,MA,MC,MD,ME,MG,MH,MK,ML,MM,MN,MR,
      MT,MU,MV,MW,MX,MY,MZ,NA,NE,NG,NI,NL,NO,NP,NR,NZ,OM,PA,PE,PG,PH,PK,PL,PS,PT,PW,PY,QA,RO,RS,
      RU,RW,SA,SB,SC,SD,SE,SG,SI,SK,SL,SM,SN,SO,SR,SS,ST,SV,SY,SZ,TD,TG,TH,TJ,TL,TM,TN,TO,TR,TT,
      TV,TW,TZ,UA,UG,US,UY,UZ,VA,VC,VE,VN,VU,WS,XK,YE,ZA,ZM,ZW}');

-- can_pack is true only of arguments that the proxy is sure to accept. All others take the
-- ordinary function, so that their errors are raised in Postgres and fail the transaction.
CREATE OR REPLACE FUNCTION pgtags.can_pack(name text, hours text, lat float8, lon float8, culture text, threshold float8, top_k integer)
RETURNS boolean
LANGUAGE sql STABLE
RETURN (pgtags.is_long(name) OR pgtags.is_long(hours) OR abs(lat) > 90 OR abs(lon) > 180
  OR starts_with(hours COLLATE "C", '010') -- as a geometry does
  OR threshold < 0 OR threshold > 1 OR top_k < 0) IS NOT TRUE AND pgtags.can_pack_culture(culture) IS TRUE;

CREATE OR REPLACE FUNCTION pgtags.stream_complete_tags(marker text, name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL,
                                                       lon float8 DEFAULT NULL, culture text DEFAULT NULL, threshold float8 DEFAULT 0.5,
                                                       top_k integer DEFAULT NULL, known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
BEGIN
  IF known IS NULL AND model IS NULL AND pgtags.can_pack(name, hours, lat, lon, culture, threshold, top_k) THEN
    RETURN ARRAY[pg_catalog.textcat(marker, pg_catalog.encode(pgtags.pack(0, name, hours, lat, lon, culture, threshold, top_k, NULL, NULL, NULL), 'hex'))];
  END IF;
  RETURN public.complete_tags(name, hours, lat, lon, culture, threshold, top_k, known, model);
END $$;

CREATE OR REPLACE FUNCTION pgtags.stream_best_tag(marker text, name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL,
                                                  lon float8 DEFAULT NULL, culture text DEFAULT NULL, model text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
BEGIN
  IF model IS NULL AND pgtags.can_pack(name, hours, lat, lon, culture, 0, 1) THEN
    RETURN pg_catalog.textcat(marker, pg_catalog.encode(pgtags.pack(0, name, hours, lat, lon, culture, 0, 1, NULL, NULL, NULL), 'hex'));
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
