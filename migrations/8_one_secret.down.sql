ALTER TABLE pgtags.secret DROP one_row;
