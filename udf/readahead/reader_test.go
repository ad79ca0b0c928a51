package readahead

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/udf/protocol/protocoltest"
)

const plan = `[{"Plan":{"Node Type":"Seq Scan","Schema":"s","Relation Name":"t","Alias":"t",
	"Filter":"(t.n <> 'private'::text)","Output":["best_tag(t.n, NULL, NULL, NULL, NULL, NULL)"]}}]`

var gatherLimit = regexp.MustCompile(`LIMIT \(SELECT (\d+)\)`)

// A function plays pgtags.ask and pgtags.take_step, over a table of packed calls.
type function struct {
	t      *testing.T
	reader *Reader
	table  []string
	header protocol.Header
	// fails gives the SQLSTATE with which a kind of step fails.
	fails map[string]string

	windows [][]string
	staged  map[string]bool
	// steps has a word for each request.
	steps []string
}

func newFunction(t *testing.T, rows int) *function {
	f := &function{t: t, reader: New(t.Context(), newSession(t, 1)), table: packedCalls(rows, 0.5), header: protocol.Header{ActsAsClient: true, Audience: "role"}}
	t.Cleanup(func() { f.reader.Stop() })
	return f
}

func (f *function) call(calls ...string) {
	for _, packed := range calls {
		if f.staged[packed] {
			continue
		}
		f.steps = append(f.steps, "ask")
		f.reader.pauseUntil = time.Time{} // so that the steps do not depend on the clock
		for step := f.reader.Missed(f.header, packed, "{Bank}"); step != nil; {
			f.steps = append(f.steps, step.Do)
			kind, report := protocol.KindReport, "\x00"+f.fails[step.Do]
			if step.Rights {
				kind = protocol.KindRights
			}
			if f.fails[step.Do] == "" {
				report = f.take(step, packed)
			}
			step = f.reader.Report(protocoltest.Request(kind, 1, ""), f.header, report)
		}
	}
}

func (f *function) take(step *protocol.Step, missed string) (report string) {
	number := func(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }
	seek := func() int {
		return 1 + slices.IndexFunc(f.windows, func(w []string) bool { return slices.Contains(w, missed) })
	}
	packed := func(window int) string {
		if window == 0 {
			return ""
		}
		return protocoltest.Window(f.windows[window-1])
	}
	if strings.Contains(step.Query, "private") {
		f.t.Errorf("a literal is in %s", step.Query)
	}
	switch {
	case step.Do == "describe":
		return "\x01\x00SELECT best_tag(n, NULL, NULL, NULL) FROM t WHERE n <> 'private'\x00"
	case step.Do == "types":
		return "\x01" + `["text"]`
	case step.Do == "run" && strings.Contains(step.Query, "VERBOSE"):
		return "\x01" + plan
	case step.Do == "run":
		return "\x01[null]"
	case step.Do == "gather":
		limit, _ := strconv.Atoi(gatherLimit.FindStringSubmatch(step.Query)[1])
		f.windows = slices.Collect(slices.Chunk(f.table[:min(limit, len(f.table))], step.WindowRows))
		return "\x01" + number(len(f.windows)) + number(seek()) + packed(seek())
	case f.windows == nil:
		return "\x0034000"
	case step.Do == "seek":
		return "\x01" + number(seek())
	case step.Do == "send":
		return "\x01" + packed(step.Window)
	}
	if !step.Keep {
		f.staged = map[string]bool{}
	}
	for row, staged := range stagedRows(step.Staged, len(f.windows[step.Window-1])) {
		f.staged[f.windows[step.Window-1][row]] = staged
	}
	return "\x01" + packed(step.Next)
}

// expect checks the requests since it was last called.
func (f *function) expect(want string) {
	f.t.Helper()
	if got := strings.Join(f.steps, " "); got != want {
		f.t.Errorf("the requests were\n%s\nwant\n%s", got, want)
	}
	f.steps = nil
}

func (f *function) expectReason(want string) {
	f.t.Helper()
	if got := f.reader.FinishStatement().Obstacle; got.Reason != want {
		f.t.Errorf("the obstacle is %+v, want reason %q", got, want)
	}
}

var firstWindow = strings.Repeat("ask ", asksBeforeReading) + "describe types run run run gather stage"

func TestEachFurtherWindowCostsTwoRequests(t *testing.T) {
	f := newFunction(t, 8000)
	f.call(f.table...)
	f.expect(firstWindow + " ask seek describe gather hold" + strings.Repeat(" ask hold", 3))
	f.expectReason("")
}

func TestLongScanIsScoredTwoWindowsAhead(t *testing.T) {
	f := newFunction(t, 4*maxWindowRows)
	f.call(f.table[:firstLimit*limitGrowth]...)
	f.steps = nil
	f.call(f.table[firstLimit*limitGrowth:]...)
	f.expect("ask seek describe gather send hold" + strings.Repeat(" ask hold", 3))
}

func TestWindowsGoToSettingsOnceAPlanIsLost(t *testing.T) {
	f := newFunction(t, 8000)
	f.call(f.table[:3000]...)
	f.steps, f.staged = nil, nil
	f.call(f.table[3000:]...)
	f.expect("ask seek send stage" + strings.Repeat(" ask stage", 2))
	f.expectReason("")
}

func TestShortStatementTakesNoStep(t *testing.T) {
	f := newFunction(t, 8000)
	f.call(f.table[:asksBeforeReading-1]...)
	f.expect(strings.TrimSpace(strings.Repeat("ask ", asksBeforeReading-1)))
	f.expectReason("")
}

func TestCallsOutOfOrderKeepEveryWindowStaged(t *testing.T) {
	f := newFunction(t, 8000)
	f.call(f.table[:600]...)
	f.steps = nil
	for row := range f.table {
		f.call(f.table[row*2049%len(f.table)])
	}
	if len(f.steps) > 40 {
		t.Errorf("%d requests", len(f.steps))
	}
	f.expectReason("")
}

func TestRollbackThatClosesTheCursorLeadsToANewGather(t *testing.T) {
	f := newFunction(t, 100)
	f.call(f.table...)
	f.expect(firstWindow)
	f.expectReason("")
	f.windows, f.staged = nil, nil
	f.call(f.table...)
	f.expect(strings.Replace(firstWindow, "ask", "ask seek", 1))
	f.expectReason("")
}

func TestFailedGatherIsNotRepeated(t *testing.T) {
	f := newFunction(t, asksBeforeReading+2)
	f.fails = map[string]string{"gather": "53400"}
	f.call(f.table...)
	f.expect(strings.TrimSuffix(firstWindow, "stage") + "ask describe ask describe")
	f.expectReason("step_failed")
}

func TestNothingIsVouchedForUntilTheAudiencesRightsAreKnown(t *testing.T) {
	for reason, h := range map[string]protocol.Header{
		"hidden_arguments": {ActsAsClient: true, Audience: "other", HiddenBy: "v"},
		"other_role":       {Audience: "role"},
	} {
		// The first audience leaves a window scored and ready to stage.
		f := newFunction(t, 8000)
		f.call(f.table[:2048]...)
		f.expectReason("")
		f.header, f.steps = h, nil
		f.call(f.table[2048:2100]...)
		if slices.ContainsFunc(f.steps, func(step string) bool { return step != "ask" && step != "describe" }) {
			t.Errorf("with %+v the requests were %v", h, f.steps)
		}
		f.expectReason(reason)
	}
}
