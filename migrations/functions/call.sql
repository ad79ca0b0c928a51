-- A call's arguments as bytes, which udf/protocol/call.go reads.

-- join_fields takes texts in UTF-8. The fields that are usually constant come last, so that the planner can join them once.
CREATE OR REPLACE FUNCTION pgtags.join_fields(answer_kind integer, name bytea, hours bytea, lat float8, lon float8, culture bytea,
                                              threshold float8, top_k integer, model bytea, known bytea, tag_group bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN coalesce(name, '')
    || coalesce('\x00'::bytea || hours || '\x00'::bytea, '\x0000')
    || coalesce(culture || '\x00'::bytea, '\x00')
    || coalesce(float8send(lat), '\xffffffffffffffff')
    || coalesce(float8send(lon), '\xffffffffffffffff')
    || (coalesce(known, '')
    || (coalesce('\x0001'::bytea || float8send(threshold), '\x0000')
    || coalesce('\x01'::bytea || int4send(top_k), '\x00')
    || (coalesce(model || '\x00'::bytea, '\x00')
    || (coalesce(tag_group, '') || set_byte('\x0000', 1, answer_kind)))));

-- pack writes a call's arguments as bytes, so that no session setting can alter them.
-- sql/signature.go numbers the kinds of answer.
CREATE OR REPLACE FUNCTION pgtags.pack(answer_kind integer, name text, hours text, lat float8, lon float8, culture text,
                                       threshold float8, top_k integer, model text, known text[], tag_group text) RETURNS bytea
LANGUAGE sql STABLE
RETURN pgtags.join_fields(answer_kind, convert_to(name, 'UTF8'), convert_to(hours, 'UTF8'), lat, lon, convert_to(culture, 'UTF8'), threshold, top_k,
  convert_to(model, 'UTF8'), convert_to(known::text, 'UTF8'), convert_to(tag_group, 'UTF8'));

CREATE OR REPLACE FUNCTION pgtags.pack_text(value text) RETURNS bytea
LANGUAGE sql STABLE
RETURN coalesce(convert_to(left(value, 65537), 'UTF8'), '') || '\x00'::bytea;
