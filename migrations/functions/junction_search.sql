-- Finding a table's junction and categories, by foreign keys and by what the user says.

CREATE OR REPLACE FUNCTION pgtags.column_names_of(relation regclass, numbers int2[]) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT attname::text COLLATE "default" FROM unnest(numbers) WITH ORDINALITY k (number, n)
             JOIN pg_attribute ON attrelid = relation AND attnum = number ORDER BY n);

-- foreign_keys puts the columns in the order of the index that they refer to.
CREATE OR REPLACE FUNCTION pgtags.foreign_keys() RETURNS TABLE (relation regclass, columns text[], referenced regclass, referenced_columns text[])
LANGUAGE sql STABLE
AS $$
  SELECT conrelid::regclass, pgtags.column_names_of(conrelid, k.ours), confrelid::regclass, pgtags.column_names_of(confrelid, k.theirs)
  FROM pg_constraint JOIN pg_index ON indexrelid = conindid, LATERAL (
    SELECT array_agg(o ORDER BY array_position(indkey::int2[], t)), array_agg(t ORDER BY array_position(indkey::int2[], t))
    FROM unnest(conkey, confkey) pair (o, t)) k (ours, theirs)
  WHERE contype = 'f' AND conparentid = 0
$$;

CREATE OR REPLACE FUNCTION pgtags.suggests_tags(name text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN regexp_replace(name COLLATE "C", '([A-Z][a-z])', '_\1', 'g') ~* '(^|[^a-z])(tag|categor|cuisine|label|type|kind)';

-- junctions_of lists the tables that refer to a table, and whose names say that they hold its tags.
CREATE OR REPLACE FUNCTION pgtags.junctions_of(target regclass) RETURNS regclass[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT relation FROM pgtags.foreign_keys() JOIN pg_class ON oid = relation
             WHERE referenced = target AND relation <> target AND pgtags.suggests_tags(relname) GROUP BY relation ORDER BY relation::text);

-- read_table reads "name" or "name(column, ...)". Each name is taken as it stands if there is such a thing, and otherwise as SQL.
CREATE OR REPLACE FUNCTION pgtags.read_table(written text, OUT relation regclass, OUT columns text[])
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  parts text[] := coalesce(regexp_match(written, '^\s*(.*\S)\s*\((.*)\)\s*$'), ARRAY[written]);
  name text;
BEGIN
  relation := coalesce(to_regclass(quote_ident(parts[1])), parts[1]::regclass);
  IF (SELECT relkind <> 'r' OR relhasrules FROM pg_class WHERE oid = relation) THEN
    RAISE wrong_object_type USING MESSAGE = format('%s must be an ordinary table, without partitions or rules', relation);
  END IF;
  FOREACH name IN ARRAY coalesce(regexp_split_to_array(btrim(parts[2]), '\s*,\s*'), '{}') LOOP
    name := CASE WHEN pgtags.column_type(relation, name) IS NULL THEN (parse_ident(name))[1] ELSE name END;
    IF pgtags.column_type(relation, name) IS NULL THEN
      RAISE undefined_column USING MESSAGE = format('%s has no column "%s"', relation, name);
    END IF;
    columns := columns || name;
  END LOOP;
END $$;

-- name_column finds a table's column of names: one that is called so, or else its only text.
CREATE OR REPLACE FUNCTION pgtags.name_column(relation regclass, others text[]) RETURNS text
LANGUAGE sql STABLE
AS $$
  SELECT name FROM (
    SELECT attname::text COLLATE "default" AS name, count(*) OVER () AS texts,
      array_position('{name,categoryname,tagname,label,categorylabel,title,category,tag}', replace(lower(attname), '_', '')) AS rank
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = relation AND attnum > 0 AND typcategory = 'S' AND attname <> ALL (others)) c
  WHERE rank IS NOT NULL OR texts = 1 ORDER BY rank LIMIT 1
$$;

-- find_categories gives the options for the table that a junction's column refers to, or none.
CREATE OR REPLACE FUNCTION pgtags.find_categories(links regclass, tag_column text, written text, OUT options jsonb)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  given record := pgtags.read_table(written);
  categories regclass;
  key text;
  name text;
BEGIN
  SELECT referenced, referenced_columns[1] INTO categories, key FROM pgtags.foreign_keys()
  WHERE relation = links AND columns = ARRAY[tag_column] AND referenced = coalesce(given.relation, referenced);
  categories := coalesce(categories, given.relation);
  options := '{}';
  IF categories IS NULL AND pgtags.column_type(links, tag_column) = ANY ('{text,varchar}'::regtype[]) THEN
    RETURN;
  END IF;
  key := coalesce(given.columns[1], key,
    (SELECT (pgtags.column_names_of(categories, conkey))[1] FROM pg_constraint WHERE conrelid = categories AND contype = 'p' AND cardinality(conkey) = 1));
  name := coalesce(given.columns[2], pgtags.name_column(categories, '{}'));
  IF key IS NULL OR name IS NULL OR cardinality(given.columns) > 3 THEN
    RAISE undefined_column USING MESSAGE = format('cannot tell the names of the categories in column "%s" of %s: give --categories ''%s(KEY, NAME, PARENT)'', where PARENT may be left out',
      tag_column, links, coalesce(categories::text, 'TABLE'));
  ELSIF NOT EXISTS (SELECT FROM pg_index WHERE indrelid = categories AND indisunique AND indpred IS NULL AND pgtags.column_names_of(categories, indkey::int2[]) = ARRAY[key]) THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('column "%s" of %s needs a unique index, to be the key of the categories', key, categories);
  END IF;
  options := jsonb_build_object('categories', pgtags.qualified(categories), 'category_key', key, 'category_name', name);
END $$;

-- tree_of gives the parents of each of a storage's categories, or NULL if none has one. written is as for find_categories.
CREATE OR REPLACE FUNCTION pgtags.tree_of(s pgtags.storages, written text DEFAULT NULL, OUT tree jsonb)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  categories regclass := (pgtags.junction_tables(s))[2];
  parent text := coalesce((pgtags.read_table(written)).columns[3], (
    SELECT min(columns[1]) FROM pgtags.foreign_keys()
    WHERE relation = categories AND referenced = categories AND cardinality(columns) = 1 AND columns[1] ~* 'parent|super|broader|group' HAVING count(*) = 1),
    CASE WHEN pgtags.column_type(categories, 'parent_id') IS NOT NULL THEN 'parent_id' END);
  key text := coalesce(
    (SELECT min(referenced_columns[1]) FROM pgtags.foreign_keys() WHERE relation = categories AND referenced = categories AND columns = ARRAY[parent]),
    s.options ->> 'category_key');
BEGIN
  IF parent IS NOT NULL THEN
    EXECUTE format($query$SELECT jsonb_object_agg(tag, parents) FROM (
        SELECT btrim(c.%1$I::text) AS tag, array_remove(array_agg(btrim(p.%1$I::text) ORDER BY p.%1$I), NULL) AS parents
        FROM %2$s c LEFT JOIN %2$s p ON p.%3$I = c.%4$I GROUP BY 1) t
      WHERE tag <> '' HAVING bool_or(parents <> '{}')$query$, s.options ->> 'category_name', categories, key, parent) INTO tree;
  END IF;
END $$;

-- find_junction describes the storage of a table's junction. junction and categories are as read_table
-- takes them, or NULL. key_columns is NULL if no foreign key gives it.
CREATE OR REPLACE FUNCTION pgtags.find_junction(target regclass, junction text, categories text,
                                                OUT key_columns text[], OUT tags_column text, OUT options jsonb)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  given record := pgtags.read_table(junction);
  links regclass := given.relation;
  place_columns text[] := given.columns[:cardinality(given.columns) - 1];
  tag_column text := given.columns[cardinality(given.columns)];
BEGIN
  SELECT min(columns), min(referenced_columns) INTO place_columns, key_columns FROM pgtags.foreign_keys()
  WHERE relation = links AND referenced = target AND columns = coalesce(place_columns, columns) HAVING count(*) = 1;
  place_columns := coalesce(place_columns, given.columns[:cardinality(given.columns) - 1]);
  -- Beside the category, a link may refer to whoever made it.
  tag_column := coalesce(tag_column,
    (SELECT min(columns[1]) FROM (
       SELECT columns, count(*) OVER () = 1 AND pgtags.name_column(links, place_columns || columns) IS NULL OR pgtags.suggests_tags(relname) AS likely, referenced
       FROM pgtags.foreign_keys() JOIN pg_class ON oid = referenced WHERE relation = links AND referenced <> target AND cardinality(columns) = 1) k
     WHERE coalesce(referenced = (pgtags.read_table(categories)).relation, likely) HAVING count(*) = 1),
    (SELECT name FROM pgtags.name_column(links, place_columns) name WHERE name ~* 'name|label|category|tag'));
  IF coalesce(place_columns, '{}') = '{}' OR tag_column IS NULL OR links = target THEN
    RAISE undefined_column USING MESSAGE = format('cannot tell how %s gives the tags of %s: name its columns with --junction ''%1$s(PLACE_KEY, CATEGORY)''', links, target);
  END IF;
  options := pgtags.find_categories(links, tag_column, categories)
    || jsonb_build_object('links', pgtags.qualified(links), 'place_columns', place_columns::text, 'tag_column', tag_column);
  tags_column := (SELECT relname FROM pg_class WHERE oid = links);
END $$;

-- check_junction refuses a junction that no link could be added to, or whose links could be found only by reading them all.
CREATE OR REPLACE FUNCTION pgtags.check_junction(s pgtags.storages) RETURNS void
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  links regclass := (pgtags.junction_tables(s))[1];
  place_columns text[] := s.options ->> 'place_columns';
  required text := (
    SELECT min(attname) FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = links AND attnum > 0 AND (attnotnull OR typnotnull) AND NOT atthasdef AND attidentity = '' AND typdefault IS NULL
      AND attname <> ALL (place_columns || (s.options ->> 'tag_column'))
      AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = links AND tgtype & 7 = 7)); -- the bits are ROW, BEFORE and INSERT
BEGIN
  IF required IS NOT NULL THEN
    RAISE not_null_violation USING MESSAGE = format('a new row of %s needs a value for "%s": give that column a default', links, required);
  ELSIF NOT EXISTS (SELECT FROM pg_index WHERE indrelid = links AND indisvalid AND indpred IS NULL
      AND pgtags.column_names_of(links, (indkey::int2[])[0 : cardinality(place_columns) - 1]) @> place_columns) THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('%s has no index by which to find a place''s tags: run CREATE INDEX ON %1$s (%s)',
      links, (SELECT string_agg(quote_ident(name), ', ') FROM unnest(place_columns) name));
  END IF;
END $$;
