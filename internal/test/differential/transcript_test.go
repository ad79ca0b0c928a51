package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A transcript is what a server said, as lines that two servers can agree on.
type transcript struct {
	lines  []string
	errors []string // SQLSTATEs
	misses []string // questions that the oracle had no answer to

	// rows belong to the statement in progress.
	rows []string
}

func (r *transcript) add(message pgproto3.BackendMessage, s statement) {
	switch m := message.(type) {
	case *pgproto3.DataRow:
		r.rows = append(r.rows, formatRow(m.Values))
	case *pgproto3.CopyData:
		r.rows = append(r.rows, fmt.Sprintf("copy %q", m.Data))
	case *pgproto3.CommandComplete:
		if !s.ordered() {
			slices.Sort(r.rows)
		}
		r.lines, r.rows = append(r.lines, r.rows...), nil
		r.printf("complete %s", m.CommandTag)
	case *pgproto3.ErrorResponse:
		// How many rows precede an error depends on the plan.
		r.rows = nil
		r.errors = append(r.errors, m.Code)
		r.printf("%s %s at %d: %s", m.SeverityUnlocalized, m.Code, m.Position, m.Message)
	case *pgproto3.NoticeResponse:
		r.addNotice(m)
	case *pgproto3.RowDescription:
		for _, f := range m.Fields {
			r.printf("column %q type %d size %d modifier %d format %d of a table %t, number %d",
				f.Name, f.DataTypeOID, f.DataTypeSize, f.TypeModifier, f.Format, f.TableOID != 0, f.TableAttributeNumber)
		}
	case *pgproto3.NotificationResponse:
		r.printf("notification %s %q", m.Channel, m.Payload)
	default:
		r.printf("%T %+v", m, m)
	}
}

// addNotice leaves out the two notices that only the proxy gives.
func (r *transcript) addNotice(m *pgproto3.NoticeResponse) {
	switch {
	case m.Code == missCode:
		r.misses = append(r.misses, m.Message)
	case m.Code == "01000" && strings.Contains(m.Message, "hours"):
	case m.Code == "00000" && strings.HasPrefix(m.Message, "pgtags:"):
	default:
		r.printf("%s %s: %s", m.SeverityUnlocalized, m.Code, m.Message)
	}
}

func (r *transcript) printf(format string, args ...any) {
	r.lines = append(r.lines, fmt.Sprintf(format, args...))
}

func formatRow(values [][]byte) string {
	line := []byte("row")
	for _, value := range values {
		if value == nil {
			line = append(line, " NULL"...)
		} else {
			line = fmt.Appendf(line, " %q", value)
		}
	}
	return string(line)
}

// difference shows where two lists of lines part, or is empty if they are equal.
func difference(proxied, plain []string) string {
	const shown = 4
	if slices.Equal(proxied, plain) {
		return ""
	}
	at := 0
	for at < min(len(proxied), len(plain)) && proxied[at] == plain[at] {
		at++
	}
	from := func(lines []string) string {
		return strings.Join(lines[at:min(at+shown, len(lines))], "\n  ")
	}
	return fmt.Sprintf("from line %d, through the proxy (%d lines):\n  %s\non plain Postgres (%d lines):\n  %s",
		at+1, len(proxied), from(proxied), len(plain), from(plain))
}
