package readahead

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/protocol"
)

// A derivation is what a statement's text and plan say of its calls.
type derivation struct {
	statement string
	// query selects their arguments, and has nothing volatile in it. If it is "", the obstacle says why.
	query    string
	obstacle Obstacle
	// source identifies the query together with its literals, so that a cursor can be matched with its derivation.
	source string
	// rowLimit is how many of the query's rows the statement's LIMIT should need, or 0 if it has none.
	rowLimit int
	// listed is the number of its rows that come from a VALUES list.
	listed int
}

// derive asks the function what is running, and derives its query unless that has been done already.
func (r *Reader) derive() derivation {
	description, ok := r.take(protocol.Step{Do: "describe", Rights: r.keys == nil})
	switch {
	case !ok:
		return derivation{obstacle: r.obstacle}
	case r.keys == nil && r.hiddenBy != "":
		return derivation{obstacle: hiddenArguments(r.hiddenBy)}
	case r.keys == nil:
		return derivation{obstacle: otherRole}
	}
	f := protocol.Fields{Rest: description}
	plansAreLogged, text := f.Number(1) == 1, f.Text()
	dialect, running := r.session.Dialect(), r.session.Running()
	statement := sql.Innermost(f.Rest)
	if statement == "" {
		statements := dialect.Split(text)
		if len(text) >= maxTextBytes {
			return derivation{obstacle: tooLarge}
		}
		if running.Completed >= len(statements) {
			return derivation{obstacle: noDerivation}
		}
		statement = dialect.Bind(statements[running.Completed], literals(running.Parameters))
	}
	if statement != r.derivation.statement {
		r.derivation = r.deriveFrom(&sql.Lifter{Dialect: dialect, Opaque: plansAreLogged, Types: r.typesOf}, statement)
		r.derivation.statement = statement
	}
	return r.derivation
}

// maxTextBytes is the length from which pgtags.take_step may have cut a text short.
const maxTextBytes = 4 << 20

func (r *Reader) deriveFrom(lifter *sql.Lifter, statement string) derivation {
	dialect := lifter.Dialect
	lookup := func(query string) string {
		lifted, err := lifter.Statement(query)
		if err != nil {
			return ""
		}
		return r.valueOf(lifted.Query, lifted)
	}
	subject := dialect.Subject(statement, lookup)
	if subject == "" {
		return derivation{obstacle: noDerivation}
	}
	if dialect.Fetches(statement) {
		subject = dialect.Bind(subject, literals(r.session.CursorParameters()))
	}
	lifted, err := lifter.Statement(subject)
	if err != nil {
		return r.refused(err)
	}
	plan := r.valueOf(sql.Explain(lifted.Query), lifted)
	if plan == "" {
		return derivation{obstacle: r.obstacle}
	}
	candidates, err := dialect.Derive(plan, lookup)
	if err != nil {
		return r.refused(err)
	}
	var obstacle Obstacle
	for _, candidate := range candidates {
		query, err := lifter.Derived(candidate.Query)
		if err != nil {
			return r.refused(err)
		}
		switch checked := r.valueOf(sql.CheckStable(query.Query), query); {
		case sql.IsStable(checked):
			return derivation{
				query: query.Query, source: subject + candidate.Query,
				rowLimit: candidate.CallsPerRow * dialect.RowLimit(statement), listed: candidate.CallsPerRow * lifted.Listed,
			}
		case checked == "":
			obstacle = r.obstacle
		default:
			obstacle = volatile
		}
	}
	return derivation{obstacle: cmp.Or(obstacle, noDerivation)}
}

// refused turns an error of package sql into a derivation with the matching obstacle.
func (r *Reader) refused(err error) derivation {
	switch {
	case errors.Is(err, sql.ErrTooLarge):
		return derivation{obstacle: tooLarge}
	case r.failure != "":
		return derivation{obstacle: r.obstacle}
	case errors.Is(err, sql.ErrUnbound):
		return derivation{obstacle: unbound}
	}
	return derivation{obstacle: noDerivation}
}

// valueOf has the function run a query that reads the literals of lifted. It gives "" if that fails.
func (r *Reader) valueOf(query string, lifted sql.Lifted) string {
	value, _ := r.take(protocol.Step{Do: "run", Query: query, Values: lifted.Buckets, FirstValues: lifted.FirstBucket})
	return value
}

func (r *Reader) typesOf(query string, parameters int) (types []string) {
	result, _ := r.take(protocol.Step{Do: "types", Query: query, Parameters: parameters})
	if json.Unmarshal([]byte(result), &types) != nil {
		return nil
	}
	return types
}

// literals writes bound values as SQL. It gives nil if one is in an unknown binary format.
func literals(parameters []pgwire.Parameter) []string {
	if len(parameters) == 0 {
		return nil
	}
	types := pgtype.NewMap()
	texts := make([]string, len(parameters))
	for i, parameter := range parameters {
		known, isKnown := types.TypeForOID(parameter.Type)
		value := parameter.Value
		if parameter.Binary && value != nil {
			if !isKnown {
				return nil
			}
			var err error
			value, err = binaryToText(types, known, value)
			if err != nil {
				return nil
			}
		}
		texts[i] = "NULL"
		if value != nil {
			texts[i] = sql.QuoteLiteral(string(value))
		}
		if isKnown {
			texts[i] += `::pg_catalog."` + known.Name + `"`
		}
	}
	return texts
}

func binaryToText(types *pgtype.Map, known *pgtype.Type, value []byte) ([]byte, error) {
	decoded, err := known.Codec.DecodeValue(types, known.OID, pgtype.BinaryFormatCode, value)
	if err != nil {
		return nil, err
	}
	return types.Encode(known.OID, pgtype.TextFormatCode, decoded, []byte{})
}
