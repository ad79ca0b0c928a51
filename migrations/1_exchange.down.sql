DROP FUNCTION pgtags.exchange, pgtags.bits, pgtags.sign;
DROP DOMAIN pgtags.permit;
DROP TABLE pgtags.secret;
