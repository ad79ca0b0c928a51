-- The tables and types of the first release. Versions 1 to 6 were never installed alone.

-- "migrate up" adds the one row whenever it is missing.
CREATE TABLE pgtags.secret (key bytea NOT NULL DEFAULT sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())));
COMMENT ON TABLE pgtags.secret IS 'Seals messages between the functions and the proxy. Only the service role may read it.';

-- A domain's constraints run with the caller's rights, so a SECURITY DEFINER function that
-- takes one knows that its caller passed them. The constraint comes with the public functions.
CREATE DOMAIN pgtags.permit AS boolean;

CREATE TABLE pgtags.backfills (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  -- A regclass follows a rename, and is dumped by name. Column numbers would not survive a dump.
  target regclass NOT NULL,
  -- A dropped table is dumped as a number, which a restore may give to another. So these say what
  -- the target was called and numbered when the job began, and where that number was valid.
  first_name text NOT NULL,
  first_oid oid NOT NULL,
  home_cluster bigint NOT NULL DEFAULT (pg_control_system()).system_identifier,
  home oid NOT NULL DEFAULT 'pgtags.backfills'::regclass,
  key_columns text[] NOT NULL,
  tags_column text NOT NULL,
  -- Not a regrole, which would fail a restore where the role is missing.
  role name NOT NULL DEFAULT current_user,
  model text NOT NULL,
  checksum text NOT NULL,
  -- Compared with those of a command that would resume the job. Never run as SQL.
  settings jsonb NOT NULL,
  state text NOT NULL DEFAULT 'unfinished' CHECK (state IN ('unfinished', 'done', 'abandoned', 'undoing', 'undone')),
  started timestamptz NOT NULL DEFAULT now(),
  ended timestamptz
);
CREATE UNIQUE INDEX backfills_one_open ON pgtags.backfills (target, tags_column, role) WHERE state IN ('unfinished', 'undoing');

-- The work that is left: the keys in (after, through], or else those listed. A key is its
-- column as text, or for several columns the text of an array of those.
CREATE TABLE pgtags.backfill_chunks (
  job bigint NOT NULL REFERENCES pgtags.backfills ON DELETE CASCADE,
  id bigint GENERATED ALWAYS AS IDENTITY,
  after text,
  through text,
  unsplit boolean NOT NULL DEFAULT false,
  keys text[],
  due timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (job, id)
);

-- What one transaction did. keys, tags, scores and were_null have an element for each tag
-- added. A NULL tag stands for a NULL that became '{}'.
CREATE TABLE pgtags.backfill_records (
  job bigint NOT NULL REFERENCES pgtags.backfills ON DELETE CASCADE,
  id bigint GENERATED ALWAYS AS IDENTITY,
  rows_read integer NOT NULL,
  rows_changed integer NOT NULL,
  tags_added integer NOT NULL,
  rows_rejected integer NOT NULL,
  unreadable_hours integer NOT NULL,
  keys text[] NOT NULL,
  tags text[] NOT NULL,
  scores real[] NOT NULL,
  were_null boolean[] NOT NULL,
  rejected_keys text[] NOT NULL,
  reasons text[] NOT NULL,
  due timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (job, id)
);

-- The default compression would cost a third as much as the UPDATE itself.
ALTER TABLE pgtags.backfill_records ALTER scores SET STORAGE EXTERNAL;
DO $$
BEGIN
  ALTER TABLE pgtags.backfill_records ALTER keys SET COMPRESSION lz4, ALTER tags SET COMPRESSION lz4, ALTER were_null SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
  ALTER TABLE pgtags.backfill_records ALTER keys SET STORAGE EXTERNAL, ALTER tags SET STORAGE EXTERNAL;
END $$;

-- "migrate up" adds the row of the starter model, whose file is in the program.
CREATE TABLE pgtags.stored_models (
  name text COLLATE "C" PRIMARY KEY,
  checksum text COLLATE "C" NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  created_by text NOT NULL DEFAULT current_user,
  description jsonb NOT NULL,
  file bytea,
  CONSTRAINT file_matches_checksum CHECK (encode(sha256(file), 'hex') = checksum),
  CONSTRAINT only_the_starter_is_built_in CHECK ((file IS NULL) = (name = 'starter'))
);
-- Uncompressed, so that a part can be read without the rest.
ALTER TABLE pgtags.stored_models ALTER file SET STORAGE EXTERNAL;

CREATE TABLE pgtags.activations (
  id integer PRIMARY KEY,
  action text NOT NULL,
  model text COLLATE "C" NOT NULL,
  checksum text COLLATE "C" NOT NULL,
  activated_at timestamptz NOT NULL,
  activated_by text NOT NULL,
  previous integer
);
COMMENT ON TABLE pgtags.activations IS 'Every change of the active model.';
COMMENT ON COLUMN pgtags.activations.previous IS 'The activation that a rollback returns to. 0 is the state before the first.';

-- "migrate up" adds the one row whenever it is missing.
CREATE TABLE pgtags.active (
  model text COLLATE "C" NOT NULL DEFAULT 'starter' REFERENCES pgtags.stored_models,
  activation integer NOT NULL DEFAULT 0,
  since timestamptz NOT NULL DEFAULT clock_timestamp(),
  -- Proxies must not act on an activation that may yet be rolled back.
  written_in xid8 NOT NULL DEFAULT pg_current_xact_id(),
  -- A published table needs a key to be updated.
  one_row boolean PRIMARY KEY DEFAULT true CHECK (one_row)
);

-- The constraint is checked before a SECURITY DEFINER function starts, so it learns who called.
CREATE DOMAIN pgtags.caller AS name CONSTRAINT is_the_current_user CHECK (VALUE = current_user);
