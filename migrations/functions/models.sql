-- Stored models, which one is active, and the functions that change either. The rights to
-- do so are INSERT, UPDATE and DELETE on the view pgtags.models.

CREATE OR REPLACE FUNCTION pgtags.refuse_change() RETURNS trigger
LANGUAGE plpgsql
AS $$
BEGIN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = 'a stored model cannot be changed', HINT = 'Store the new one under another name.';
END $$;

CREATE OR REPLACE TRIGGER immutable BEFORE UPDATE ON pgtags.stored_models
FOR EACH ROW WHEN (OLD.name <> 'starter') EXECUTE FUNCTION pgtags.refuse_change();

-- What came from a model's training rows is for roles that may predict, and its training query
-- for those that may train. The starter model is public.
CREATE OR REPLACE VIEW pgtags.readable_models WITH (security_barrier) AS
SELECT name, description FROM pgtags.stored_models WHERE name = 'starter' OR (SELECT pgtags.may_predict());

CREATE OR REPLACE VIEW pgtags.models WITH (security_barrier) AS
SELECT m.name, a.model IS NOT NULL AS active, m.description ->> 'architecture' AS architecture,
       jsonb_array_length(r.description -> 'tags') AS tags, (r.description ->> 'examples')::bigint AS examples,
       (r.description ->> 'micro_f1')::float8 AS micro_f1, (r.description ->> 'threshold')::float8 AS threshold,
       (r.description ->> 'bytes')::integer AS bytes, m.checksum, m.created_at, m.created_by,
       CASE WHEN m.name = 'starter'
              OR (SELECT has_table_privilege(oid, 'INSERT') FROM pg_class WHERE relnamespace = 'pgtags'::regnamespace AND relname = 'models')
         THEN r.description -> 'info' ELSE (r.description -> 'info') - 'command' END AS info
FROM pgtags.stored_models m LEFT JOIN pgtags.readable_models r ON r.name = m.name LEFT JOIN pgtags.active a ON a.model = m.name;
COMMENT ON VIEW pgtags.models IS 'The models of this database. Grant INSERT to train and push, UPDATE to activate, DELETE to delete.';

-- A model stored before models had trees has the starter's, if its tags are all the starter's.
CREATE OR REPLACE VIEW pgtags.model_trees AS
SELECT m.name AS model, m.description -> 'tags' AS tags,
       coalesce(m.description -> 'parents', (SELECT s.description -> 'parents' FROM pgtags.stored_models s
                                             WHERE s.name = 'starter' AND s.description -> 'tags' @> (m.description -> 'tags'))) AS parents
FROM pgtags.readable_models m OFFSET 0;

CREATE OR REPLACE VIEW pgtags.tags AS
SELECT model, tag, parents -> tag ->> 0 AS parent FROM pgtags.model_trees, jsonb_array_elements_text(tags) AS tag;
COMMENT ON VIEW pgtags.tags IS 'The vocabulary of each model, with the group just above each tag.';

CREATE OR REPLACE VIEW pgtags.tag_groups AS
WITH RECURSIVE members (model, tag_group, tag) AS (
  SELECT model, parent, tag FROM pgtags.model_trees, jsonb_array_elements_text(tags) AS tag, jsonb_array_elements_text(parents -> tag) AS parent
  UNION
  SELECT model, parent, tag FROM members JOIN pgtags.model_trees USING (model), jsonb_array_elements_text(parents -> tag_group) AS parent
)
SELECT model, tag_group, tag FROM members
UNION
SELECT t.model, t.tag, t.tag FROM pgtags.tags t JOIN members m ON m.model = t.model AND m.tag_group = t.tag;
COMMENT ON VIEW pgtags.tag_groups IS 'The groups of each model, with every tag that they hold at any depth.';

CREATE OR REPLACE VIEW pgtags.cultures AS
SELECT name AS model, culture, description ? 'regional' AS replaces_position
FROM pgtags.readable_models, jsonb_array_elements_text(description -> 'own_cultures') AS culture;
COMMENT ON VIEW pgtags.cultures IS 'The cultures of your own that each model takes, beside countries.';

CREATE OR REPLACE FUNCTION pgtags.require(caller name, privilege text, action text) RETURNS void
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  IF has_table_privilege(caller, 'pgtags.models', privilege) IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied to ' || action,
      HINT = format('The owner of schema pgtags can run: GRANT %s ON pgtags.models TO %s;', privilege, quote_ident(caller));
  END IF;
END $$;

CREATE OR REPLACE FUNCTION pgtags.no_such_model(name text) RETURNS void
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RAISE undefined_object USING MESSAGE = format('model "%s" does not exist', left(name, 80)), HINT = 'pgtags.models lists the models of this database.';
END $$;

CREATE OR REPLACE FUNCTION pgtags.check_new_name(name text) RETURNS void
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  IF (length(name) BETWEEN 1 AND 63 AND name = btrim(name) AND name COLLATE "C" !~ '[[:cntrl:]/]|[.]pgtags$') IS NOT TRUE THEN
    RAISE invalid_name USING MESSAGE = format('"%s" cannot be the name of a model', left(name, 80)),
      HINT = 'A name has 1 to 63 characters, with no slash or control character, and no space at either end. It does not end in .pgtags.';
  ELSIF EXISTS (SELECT FROM pgtags.models m WHERE m.name = check_new_name.name COLLATE "C") THEN
    RAISE duplicate_object USING MESSAGE = format('model "%s" already exists', name), HINT = 'A model never changes: choose another name.';
  END IF;
END $$;

CREATE OR REPLACE FUNCTION pgtags.check_intact(stored pgtags.stored_models) RETURNS void
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  IF encode(sha256(stored.file), 'hex') <> stored.checksum THEN
    RAISE data_corrupted USING MESSAGE = format('model "%s" is damaged: its checksum does not match', stored.name), HINT = 'Delete it and store it again.';
  END IF;
END $$;

-- file_fault says what is wrong with a model file, as far as SQL can see, or gives NULL.
-- model/file.go describes the format.
CREATE OR REPLACE FUNCTION pgtags.file_fault(file bytea, description jsonb) RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  contents_end integer := length(file) - 4;
  header_bytes bigint;
  header json;
  reached bigint;
  bytes bigint;
BEGIN
  IF (contents_end >= 16 AND substr(file, 1, 8) = E'PGTAGS\r\n') IS NOT TRUE THEN
    RETURN 'it does not begin as a model does';
  ELSIF pgtags.little_endian(file, 8) <> 1 THEN
    RETURN 'its format version is unknown';
  ELSIF current_setting('server_version_num')::integer >= 180000 THEN
    IF crc32c(substr(file, 1, contents_end)) <> pgtags.little_endian(file, contents_end) THEN
      RETURN 'its CRC does not match';
    END IF;
  END IF;
  header_bytes := pgtags.little_endian(file, 12);
  -- Bytes beyond ASCII are left out, since the database's encoding may lack their letters.
  header := regexp_replace(encode(substr(file, 17, header_bytes::integer), 'escape'), E'\\\\(\\\\)|\\\\[0-7]{3}', E'\\1', 'g');
  IF (header ->> 'architecture' = description ->> 'architecture' AND (header ->> 'features')::integer >= 0
      AND json_array_length(header -> 'tags') = nullif(jsonb_array_length(description -> 'tags'), 0)) IS NOT TRUE THEN
    RETURN 'its header does not match the description';
  END IF;
  reached := 16 + header_bytes;
  -- A loop over a query would open a cursor, whose parameters auto_explain logs.
  FOREACH bytes IN ARRAY ARRAY(SELECT (a ->> 'bytes')::bigint FROM json_array_elements(header -> 'arrays') AS a) LOOP
    reached := (reached + 63) / 64 * 64 + CASE WHEN bytes >= 0 THEN bytes END;
  END LOOP;
  RETURN CASE WHEN (bytes IS NOT NULL AND reached = contents_end) IS NOT TRUE THEN 'its arrays do not fill it' END;
EXCEPTION WHEN data_exception THEN
  RETURN 'its header or description is unreadable';
END $$;

CREATE OR REPLACE FUNCTION pgtags.little_endian(file bytea, start integer) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN get_byte(file, start) + (get_byte(file, start + 1) << 8) + (get_byte(file, start + 2) << 16) + (get_byte(file, start + 3)::bigint << 24);

-- store_model takes a file, and the description that pgtags wrote on opening it. Storing the
-- same model under the same name again changes nothing. A generic plan has no values, so
-- debug_print_plan cannot show the file.
CREATE OR REPLACE FUNCTION pgtags.store_model(name text, file bytea, description jsonb, caller pgtags.caller DEFAULT current_user) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  actual text := encode(sha256(file), 'hex');
  fault text;
BEGIN
  PERFORM pgtags.require(caller, 'INSERT', 'store a model');
  fault := CASE WHEN actual = description ->> 'checksum' THEN pgtags.file_fault(file, description) ELSE 'it is not the one described' END;
  IF fault IS NOT NULL THEN
    RAISE data_corrupted USING MESSAGE = 'the model file is damaged: ' || fault, HINT = 'Store it with "pgtags models push".';
  ELSIF EXISTS (SELECT FROM pgtags.stored_models m WHERE m.name = store_model.name COLLATE "C" AND m.checksum = actual) THEN
    RETURN;
  END IF;
  PERFORM pgtags.check_new_name(name);
  INSERT INTO pgtags.stored_models VALUES (name, actual, now(), caller, description, file);
  -- A description that the views cannot read would break them for every model.
  PERFORM m::text FROM pgtags.models m WHERE m.name = store_model.name COLLATE "C";
END $$;

-- A server may log a statement's parameters, but never the rows of a COPY. So a client stores a
-- model by copying it into this view.
CREATE OR REPLACE VIEW pgtags.model_uploads AS
SELECT NULL::text AS name, NULL::bytea AS file, NULL::jsonb AS description WHERE false;

CREATE OR REPLACE FUNCTION pgtags.store_upload() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
  PERFORM pgtags.store_model(NEW.name, NEW.file, NEW.description);
  RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER store INSTEAD OF INSERT ON pgtags.model_uploads FOR EACH ROW EXECUTE FUNCTION pgtags.store_upload();

-- without_command gives the file that the same training would have written with no command in
-- its header. Its CRC is left zero, since Postgres before 18 cannot compute one.
CREATE OR REPLACE FUNCTION pgtags.without_command(file bytea) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  header_bytes integer := pgtags.little_endian(file, 12);
  arrays_start integer := (16 + header_bytes + 63) / 64 * 64;
  -- The escape format doubles JSON's backslashes, and writes bytes beyond ASCII in octal.
  header bytea := decode(regexp_replace(encode(substr(file, 17, header_bytes), 'escape') COLLATE "C",
    $pattern$,"command":"(?:[^"\\]|\\[0-7]|\\\\(?:[^\\]|\\\\))*"$pattern$, '', 'g'), 'escape');
  size bytea := int4send(length(header));
BEGIN
  RETURN substr(file, 1, 12) || substr(size, 4, 1) || substr(size, 3, 1) || substr(size, 2, 1) || substr(size, 1, 1)
    || header || decode(repeat('00', -(16 + length(header)) & 63), 'hex')
    || substr(file, arrays_start + 1, length(file) - arrays_start - 4) || int4send(0);
END $$;

-- model_file is NULL for the starter model. A role that may predict but not train gets no file
-- that holds its training rows, and any other without its command, which has the training query.
CREATE OR REPLACE FUNCTION pgtags.model_file(name text, permit pgtags.permit DEFAULT true, caller pgtags.caller DEFAULT current_user) RETURNS bytea
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  stored pgtags.stored_models;
BEGIN
  SELECT * INTO stored FROM pgtags.stored_models m WHERE m.name = model_file.name COLLATE "C";
  IF NOT FOUND THEN
    PERFORM pgtags.no_such_model(name);
  ELSIF permit IS NULL THEN
    PERFORM pgtags.deny();
  ELSIF stored.description @> '{"holds_rows": true}' THEN
    PERFORM pgtags.require(caller, 'INSERT', 'read a model that holds its training rows');
  ELSIF stored.file IS NOT NULL AND has_table_privilege(caller, 'pgtags.models', 'INSERT') IS NOT TRUE THEN
    PERFORM pgtags.check_intact(stored);
    RETURN pgtags.without_command(stored.file);
  END IF;
  RETURN stored.file;
END $$;

-- switch_to has its caller's rights, so only the functions below can use it. They have
-- locked the row of pgtags.active.
CREATE OR REPLACE FUNCTION pgtags.switch_to(name text, action text, previous integer, caller name) RETURNS text
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  target pgtags.stored_models;
BEGIN
  SELECT * INTO target FROM pgtags.stored_models m WHERE m.name = switch_to.name COLLATE "C" FOR KEY SHARE;
  IF NOT FOUND THEN
    PERFORM pgtags.no_such_model(name);
  END IF;
  PERFORM pgtags.check_intact(target);
  IF current_setting('pgtags.proxy', true) <> '' THEN
    PERFORM pgtags.request('M', '', name); -- fails if the proxy cannot open it
  END IF;
  UPDATE pgtags.active SET model = target.name, activation = activation + 1, written_in = DEFAULT,
    since = greatest(clock_timestamp(), since + interval '1 microsecond');
  INSERT INTO pgtags.activations SELECT a.activation, action, target.name, target.checksum, a.since, caller, previous FROM pgtags.active a;
  RETURN target.name;
END $$;

CREATE OR REPLACE FUNCTION pgtags.activate(name text, caller pgtags.caller DEFAULT current_user) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  state pgtags.active;
BEGIN
  PERFORM pgtags.require(caller, 'UPDATE', 'activate a model');
  SELECT * INTO STRICT state FROM pgtags.active FOR UPDATE;
  IF state.model = name COLLATE "C" THEN
    RETURN name;
  END IF;
  RETURN pgtags.switch_to(name, 'activate', state.activation, caller);
END $$;
COMMENT ON FUNCTION pgtags.activate IS 'Makes a model the one that calls use by default, from their next transaction on.';

CREATE OR REPLACE FUNCTION pgtags.rollback(caller pgtags.caller DEFAULT current_user) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  state pgtags.active;
  earlier integer;
  target pgtags.activations;
BEGIN
  PERFORM pgtags.require(caller, 'UPDATE', 'roll a model back');
  SELECT * INTO STRICT state FROM pgtags.active FOR UPDATE;
  earlier := (SELECT previous FROM pgtags.activations WHERE id = state.activation);
  IF earlier IS NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'there is no activation to roll back', HINT = 'pgtags.activations has the history.';
  END IF;
  SELECT * INTO target FROM pgtags.activations WHERE id = earlier;
  IF target.model <> 'starter' AND NOT EXISTS (SELECT FROM pgtags.stored_models WHERE name = target.model AND checksum = target.checksum) THEN
    RAISE undefined_object USING MESSAGE = format('model "%s", which was active before, has been deleted', target.model), HINT = 'Activate another by name.';
  END IF;
  RETURN pgtags.switch_to(coalesce(target.model, 'starter'), 'rollback', target.previous, caller);
END $$;
COMMENT ON FUNCTION pgtags.rollback IS 'Undoes the latest activation that still stands, and gives the name of the model that is active again.';

CREATE OR REPLACE FUNCTION pgtags.delete_model(name text, caller pgtags.caller DEFAULT current_user) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  PERFORM pgtags.require(caller, 'DELETE', 'delete a model');
  IF name = 'starter' COLLATE "C" THEN
    RAISE object_in_use USING MESSAGE = 'the starter model is built in, and cannot be deleted';
  ELSIF name COLLATE "C" = (SELECT model FROM pgtags.active FOR SHARE) THEN
    RAISE object_in_use USING MESSAGE = format('model "%s" is active', name), HINT = 'Activate another first.';
  END IF;
  DELETE FROM pgtags.stored_models m WHERE m.name = delete_model.name COLLATE "C";
  IF NOT FOUND THEN
    PERFORM pgtags.no_such_model(name);
  END IF;
END $$;
COMMENT ON FUNCTION pgtags.delete_model IS 'Deletes a model that is not active. Its history stays.';
