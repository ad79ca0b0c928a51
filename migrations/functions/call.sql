-- A call's arguments as bytes, and as the key under which its answer is staged.

-- pack writes a call's arguments as bytes, so that no session setting can alter them. The form
-- says what to answer: 0 tags, 1 tags and scores, 2 the effects of explain_tags, 3 the week of parse_hours.
CREATE OR REPLACE FUNCTION pgtags.pack(form integer, name text, hours text, lat float8, lon float8, culture text,
                                       threshold float8, top_k integer, model text) RETURNS bytea
LANGUAGE sql STABLE
RETURN coalesce(convert_to(name, 'UTF8') || '\x00'::bytea, '\x00')
    || coalesce(convert_to(hours, 'UTF8') || '\x00'::bytea, '\x00')
    || coalesce(convert_to(culture, 'UTF8') || '\x00'::bytea, '\x00')
    || coalesce('\x01'::bytea || float8send(lat), '\x00')
    || coalesce('\x01'::bytea || float8send(lon), '\x00')
    || (coalesce('\x01'::bytea || float8send(threshold), '\x00')
    || coalesce('\x01'::bytea || int4send(top_k), '\x00')
    || coalesce(convert_to(model, 'UTF8') || '\x00'::bytea, '\x00')
    || set_byte('\x00', 0, form));

CREATE OR REPLACE FUNCTION pgtags.pack_text(value text) RETURNS bytea
LANGUAGE sql STABLE
RETURN coalesce(convert_to(left(value, 65537), 'UTF8'), '') || '\x00'::bytea;

-- NULL hashes to 0 and a zero to the seed, so the seed must not be 0.
CREATE OR REPLACE FUNCTION pgtags.key(seed bigint, form integer, name text, hours text, lat float8, lon float8, culture text,
                                      threshold float8, top_k integer, model text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN hash_record_extended(
  ROW(name COLLATE "C", hours COLLATE "C", lat, lon, culture COLLATE "C", threshold, top_k, model COLLATE "C", form), seed);
