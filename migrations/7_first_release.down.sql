DROP TABLE pgtags.backfill_records, pgtags.backfill_chunks, pgtags.backfills,
  pgtags.active, pgtags.activations, pgtags.stored_models, pgtags.secret;
DROP DOMAIN pgtags.caller, pgtags.permit;
