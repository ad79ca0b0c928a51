-- What earlier releases installed and nothing uses now. These are dropped last, once the
-- functions that called them have been replaced.

DROP FUNCTION IF EXISTS pgtags.revoke_all(regclass), pgtags.guard_down(regclass, text, text), pgtags.effects(text[]);

DROP FUNCTION IF EXISTS pgtags.remove_added;

DROP FUNCTION IF EXISTS
  pgtags.answer(text, integer, text, text, float8, float8, text, float8, integer, text),
  pgtags.unusual_answer(text, integer, text, text, float8, float8, text, float8, integer, text),
  pgtags.ask(text, integer, text, text, float8, float8, text, float8, integer, text),
  pgtags.key(bigint, integer, text, text, float8, float8, text, float8, integer, text),
  pgtags.pack(integer, text, text, float8, float8, text, float8, integer, text);

DROP FUNCTION IF EXISTS
  pgtags.staged(bigint, bigint), pgtags.stage(bigint, bigint[], integer[], jsonb, boolean), pgtags.bucket(bigint, bigint),
  pgtags.staged_seed(), pgtags.acts_as_client(), pgtags.sign(bytea, bytea);

DROP FUNCTION IF EXISTS
  pgtags.can_pack, pgtags.can_pack_culture, pgtags.take_step(jsonb, text, bigint), pgtags.gather(text, text);
