-- This takes the triggers off users' tables, and off the record.
DROP FUNCTION pgtags.note_edit, pgtags.note_links, pgtags.queue_rows, pgtags.queue_undecided, pgtags.forget, pgtags.sign_decision CASCADE;

-- Drops the functions and views. The transaction has just replaced each of them, which tells
-- them from a user's own. Nothing cascades, so a user's object that needs one stops this.
DO $$
DECLARE
  ours xid := xid(pg_current_xact_id());
  views text := (SELECT string_agg(ev_class::regclass::text, ', ') FROM pg_rewrite WHERE xmin = ours);
  routines text := (SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE xmin = ours);
BEGIN
  DROP TRIGGER immutable ON pgtags.stored_models;
  ALTER DOMAIN pgtags.permit DROP CONSTRAINT may_predict;
  EXECUTE 'DROP VIEW ' || views;
  EXECUTE 'DROP ROUTINE ' || routines;
END $$;
