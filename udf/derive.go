package udf

import (
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
)

// maxLookups follows a FETCH to its cursor, or a REFRESH to its view.
const maxLookups = 2

// A derivation remembers the SELECT of arguments that a statement gave, "" for none.
type derivation struct {
	statement, query string
}

// derive gives a SELECT, with nothing volatile in it, of the running statement's arguments.
func (r *readAhead) derive() string {
	description, ok := r.take(step{Do: "describe"})
	if !ok {
		return ""
	}
	text, stack, _ := strings.Cut(description, "\x00")
	dialect, running := r.session.dialect(), r.session.wire.Running()
	statement := sql.Innermost(stack)
	if statement == "" {
		statements := dialect.Split(text)
		if running.Completed >= len(statements) {
			return ""
		}
		statement = dialect.Bind(statements[running.Completed], literals(running.Parameters))
	}
	if statement != r.derivation.statement {
		r.derivation = derivation{statement, r.deriveFrom(dialect, statement)}
	}
	return r.derivation.query
}

func (r *readAhead) deriveFrom(dialect sql.Dialect, statement string) string {
	subject, lookup := dialect.Subject(statement)
	for i := 0; lookup != "" && i < maxLookups; i++ {
		stored, _ := r.take(step{Do: "run", Query: lookup})
		subject, lookup = dialect.Subject(stored)
	}
	if subject == "" {
		return ""
	}
	explained, ok := r.take(step{Do: "run", Query: sql.Explain(subject)})
	if !ok {
		return ""
	}
	queries, err := dialect.Derive(explained)
	if err != nil {
		r.session.engine.logger.Debug("cannot read ahead", "error", err)
	}
	for _, query := range queries {
		if checked, ok := r.take(step{Do: "run", Query: sql.CheckStable(query)}); ok && sql.IsStable(checked) {
			return query
		}
	}
	return ""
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
