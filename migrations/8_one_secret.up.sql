-- A restore of data alone could add a second secret, with which no call can be answered.
DELETE FROM pgtags.secret WHERE ctid <> (SELECT min(ctid) FROM pgtags.secret);
ALTER TABLE pgtags.secret ADD one_row boolean PRIMARY KEY DEFAULT true CHECK (one_row);
