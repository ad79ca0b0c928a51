-- A call's arguments as bytes, which udf/protocol/call.go reads.

-- pack writes a call's arguments as bytes, so that no session setting can alter them. The form
-- says what to answer; sql/signature.go numbers the forms.
CREATE OR REPLACE FUNCTION pgtags.pack(form integer, name text, hours text, lat float8, lon float8, culture text,
                                       threshold float8, top_k integer, model text, known text[], tag_group text) RETURNS bytea
LANGUAGE sql STABLE
RETURN coalesce(convert_to(name, 'UTF8') || '\x00'::bytea, '\x00')
    || coalesce(convert_to(hours, 'UTF8') || '\x00'::bytea, '\x00')
    || coalesce(convert_to(culture, 'UTF8') || '\x00'::bytea, '\x00')
    || coalesce('\x01'::bytea || float8send(lat), '\x00')
    || coalesce('\x01'::bytea || float8send(lon), '\x00')
    || (coalesce('\x01'::bytea || float8send(threshold), '\x00')
    || coalesce('\x01'::bytea || int4send(top_k), '\x00')
    || coalesce(convert_to(model, 'UTF8') || '\x00'::bytea, '\x00')
    || coalesce(convert_to(known::text, 'UTF8') || '\x00'::bytea, '\x00')
    || coalesce(convert_to(tag_group, 'UTF8') || '\x00'::bytea, '\x00')
    || set_byte('\x00', 0, form));

CREATE OR REPLACE FUNCTION pgtags.pack_text(value text) RETURNS bytea
LANGUAGE sql STABLE
RETURN coalesce(convert_to(left(value, 65537), 'UTF8'), '') || '\x00'::bytea;
