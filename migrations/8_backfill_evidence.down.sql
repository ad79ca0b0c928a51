DROP TABLE pgtags.backfill_edits, pgtags.backfill_rewrites;
ALTER TABLE pgtags.backfill_records DROP version, DROP home;
ALTER TABLE pgtags.backfills DROP tracked, DROP tracked_as, DROP upgraded_in, DROP inferable;
