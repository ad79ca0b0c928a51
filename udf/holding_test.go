package udf_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// countBanks leaves the last 952 places in a held window.
const heldAnswer = "SELECT pgtags.staged_answer(pgtags.pack(0, ARGS, 0, 1, NULL, NULL, NULL), current_user) FROM places WHERE id = 2996"

func TestHeldAnswersAreForOneRoleInOneTransaction(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	role := s.newRole("other")
	pgtest.Exec(t, s.admin, expand(`GRANT SELECT ON places TO PUBLIC; CREATE TABLE seen (answer text);
		CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.answer := (`+heldAnswer+`); RETURN NEW; END $$;
		CREATE TRIGGER look BEFORE INSERT ON seen FOR EACH ROW EXECUTE FUNCTION look()`))
	c := s.connect()
	c.expect("BEGIN;"+countBanks+";"+heldAnswer, "{Bank}")
	c.expect("SELECT pgtags.tagged_answer(pgtags.pack(0, ARGS, 0, 1, NULL, NULL, NULL), current_user) FROM places WHERE id = 2996", "")
	c.expect("INSERT INTO seen VALUES ('unset') RETURNING answer", "")
	c.expect(heldAnswer, "{Bank}")
	c.expect("SET LOCAL ROLE "+role+";"+heldAnswer, "")
	c.run("ROLLBACK")
	c.expect("SET pgtags.held = 'on';"+heldAnswer+"; RESET pgtags.held", "")

	// Transactions of one message start at the same time.
	c.expect(countBanks+"; COMMIT;"+heldAnswer, "")
}

func TestCallsUnderTwoSearchPathsAreStillReadAhead(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.run(`CREATE FUNCTION elsewhere() RETURNS text LANGUAGE plpgsql SET search_path = public, pgtags
		AS $$ BEGIN RETURN best_tag('National Bank'); END $$`)
	c.expect("SELECT count(*) FILTER (WHERE best_tag(ARGS) = CASE id % 100 WHEN 1 THEN elsewhere() ELSE 'Bank' END) FROM places", banks)
	if asks := s.rows("ask"); asks > mostAsks {
		t.Errorf("%d asks", asks)
	}
}

func TestOnlyWhatIsSignedIsHeld(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := connect(t, s.proxied, s.newRole("guest"))
	const window = "BEGIN; DECLARE pgtags_windows SCROLL CURSOR FOR SELECT ARRAY[pgtags.pack(0, 'x', NULL, 1, 1, NULL, 0, 1, NULL, NULL, NULL)]; MOVE pgtags_windows;"
	signed := "'" + strings.Repeat("00", 16) + "0001' || encode('{Hotel}', 'hex')"
	c.expectError(window+"SELECT pgtags.hold('public', "+signed+")", "42501")
	c.run("ROLLBACK")

	// Another role's function must not run the client's cursor, which here would fail for its signature.
	pgtest.Exec(t, s.admin, "CREATE FUNCTION definer() RETURNS text SECURITY DEFINER RETURN best_tag('National Bank')")
	c = connect(t, s.proxied, c.Config().User)
	c.expect(window+"SELECT set_config('pgtags.signed_window', "+signed+", true); SELECT definer()", "Bank")
}
