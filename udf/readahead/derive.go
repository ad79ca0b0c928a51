package readahead

import (
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/protocol"
)

// A derivation is what a statement's text and plan say of its calls.
type derivation struct {
	statement string
	// query selects their arguments, and has nothing volatile in it. It is "" if none was found.
	query string
	// enough is the number of query's rows at which a LIMIT should end the statement, or 0.
	enough int
}

// derive studies the running statement, once.
func (r *Reader) derive() derivation {
	description, ok := r.take(protocol.Step{Do: "describe", Rights: r.keys == nil})
	if !ok || r.keys == nil {
		return derivation{}
	}
	text, stack, _ := strings.Cut(description, "\x00")
	dialect, running := r.session.Dialect(), r.session.Running()
	statement := sql.Innermost(stack)
	if statement == "" {
		statements := dialect.Split(text)
		if running.Completed >= len(statements) {
			return derivation{}
		}
		statement = dialect.Bind(statements[running.Completed], literals(running.Parameters))
	}
	if statement != r.derivation.statement {
		derived := r.deriveFrom(dialect, statement)
		r.derivation = derivation{statement, derived.Query, derived.CallsPerRow * dialect.RowLimit(statement)}
	}
	return r.derivation
}

func (r *Reader) deriveFrom(dialect sql.Dialect, statement string) sql.Derived {
	subject := dialect.Subject(statement, func(lookup string) string {
		return dialect.Bind(r.valueOf(lookup), literals(r.session.CursorParameters()))
	})
	if subject == "" {
		return sql.Derived{}
	}
	candidates, err := dialect.Derive(r.valueOf(sql.Explain(subject)), r.valueOf)
	if err != nil {
		r.session.Logger.Debug("cannot read ahead", "error", err)
	}
	for _, derived := range candidates {
		if sql.IsStable(r.valueOf(sql.CheckStable(derived.Query))) {
			return derived
		}
	}
	return sql.Derived{}
}

// valueOf has the function run a query. It gives "" if that fails.
func (r *Reader) valueOf(query string) string {
	value, ok := r.take(protocol.Step{Do: "run", Query: query})
	if !ok {
		return ""
	}
	return value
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
			if value, err = binaryToText(types, known, value); err != nil {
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
