-- Only ever followed by the removal of version 7.
ALTER TABLE pgtags.backfills DROP storage;
DROP TABLE pgtags.proposed_tags, pgtags.lapses, pgtags.storages;
DROP TYPE pgtags.proposal_state;
