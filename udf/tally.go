package udf

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/udf/readahead"
)

// A tally counts the work of the running statement.
type tally struct {
	asks, batches, unreadableHours int
	ahead                          readahead.Summary
	// device answered the latest ask.
	device string
}

// notices are for the client, at the end of a statement that succeeded.
func (t tally) notices(commandTag []byte, speaksUTF8 func() bool) []pgwire.Notice {
	var notices []pgwire.Notice
	if t.unreadableHours > 0 {
		notices = append(notices, pgwire.Notice{
			Severity: "WARNING", Code: pgerrcode.Warning,
			Message: "pgtags: hours could not be read, and counted as missing, in " + counted(t.unreadableHours, "call", "calls"),
			Hint:    "Write them as in OpenStreetMap, such as Mo-Fr 09:00-17:00; Sa 10:00-14:00.",
		})
	}
	if t.asks > 0 && string(commandTag) == "EXPLAIN" {
		message := t.describe()
		if why := t.ahead.Obstacle.Cause; why != "" {
			message += ". Calls were asked one at a time because " + why + "."
		}
		if !speaksUTF8() {
			message = pgencoding.ASCII(message)
		}
		notices = append(notices, pgwire.Notice{Severity: "NOTICE", Code: pgerrcode.SuccessfulCompletion, Message: message})
	}
	return notices
}

func (t tally) describe() string {
	by := byAsk
	if t.ahead.Rows > 0 {
		by = byReadAhead
	}
	return "pgtags: mechanism " + strings.Join([]string{
		string(by),
		fmt.Sprintf("%s scored (%d asked, %d read ahead)", counted(t.asks+t.ahead.Rows, "row", "rows"), t.asks, t.ahead.Rows),
		counted(t.batches+t.ahead.Batches, "batch", "batches"),
		"device " + cmp.Or(t.device, "none"),
	}, ", ")
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
