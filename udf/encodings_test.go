package udf_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/udf"
)

// inEncoding makes a database in an encoding, whose clients speak UTF-8.
func inEncoding(t *testing.T, encoding string) *pgx.ConnConfig {
	config := pgtest.NewDatabase(t)
	conn := pgtest.Connect(t, config)
	config.Database += strings.ToLower(encoding)
	config.RuntimeParams["client_encoding"] = "UTF8"
	pgtest.Exec(t, conn, "CREATE DATABASE "+config.Database+" TEMPLATE template0 LOCALE 'C' ENCODING "+encoding)
	return config
}

func TestStreamedTextIsMeasuredInUTF8(t *testing.T) {
	t.Parallel()
	s := newStackOn(t, proxy.Config{Upstream: inEncoding(t, "WIN1252"), Engine: udf.Config{MaxArgumentBytes: 1024}})
	c := s.connect()
	c.run("SET client_encoding = UTF8")
	for _, text := range []string{strings.Repeat("é", 600), strings.Repeat("€", 342)} {
		c.expectError("SELECT best_tag('"+text+"', NULL, NULL, NULL)", "22001")
		c.expectError("SELECT best_tag('Bank', '"+text+"', NULL, NULL)", "22001")
	}
	c.run("SELECT best_tag('" + strings.Repeat("€", 341) + "', NULL, NULL, NULL)")
}

func TestLettersThatTheDatabaseLacksAreSpeltInASCII(t *testing.T) {
	t.Parallel()
	for encoding, tag := range map[string]string{"WIN1251": "Smorrebrod", "LATIN1": "Smørrebrød", "EUC_CN": "Smorrebrod"} {
		s := newStackOn(t, proxy.Config{Upstream: inEncoding(t, encoding)})
		c := s.connect()
		c.run("SET client_encoding = UTF8")
		const all = "complete_tags('Bank', NULL, NULL, NULL, threshold => 0)"
		c.expect("SELECT count(*) FROM pgtags.tags WHERE tag = '"+tag+"'", "1")
		c.expect("SELECT count(*) FROM tag_scores('Bank', NULL, NULL, NULL, threshold => 0) WHERE tag = '"+tag+"'", "1")
		c.expect("SELECT "+all, c.run("SELECT "+all+"::text"))
		c.expect("SELECT complete_tags('Bank', NULL, NULL, NULL, threshold => 0, known => "+all+")", c.run("SELECT "+all))
		c.expect("SELECT bool_and('"+tag+"' = ANY (complete_tags(ARGS, threshold => 0))) FROM places WHERE id < 100", "t")
		c.run("SELECT * FROM pgtags.similar_tags('" + tag + "')")
	}
}
