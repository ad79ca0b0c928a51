DROP FUNCTION pgtags.answer, pgtags.unusual_answer, pgtags.ask, pgtags.request, pgtags.take_step, pgtags.gather, pgtags.first_value_of,
  pgtags.stage, pgtags.staged, pgtags.staged_seed, pgtags.acts_as_client, pgtags.bucket, pgtags.key, pgtags.pack;
