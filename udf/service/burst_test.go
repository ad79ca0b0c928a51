package service

import (
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	_ "github.com/pgtags/pgtags/internal/test/seeded"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/udf/protocol/protocoltest"
)

const testProxy = 1000

var gateCall = regexp.MustCompile(`pg_(try_advisory_lock|advisory_unlock)\((-?\d+)\)`)

func newTestSender() *sender {
	c := newSender(newServer(&pgconn.Config{}, testProxy, 1, slog.Default()), "")
	c.conn = &connection{frameBytes: 1023}
	return c
}

func answer(pid, bytes int) protocol.Delivery {
	return protocoltest.Request(protocol.KindAsk, uint32(pid), "").Answer(protocol.Reply{Answer: strings.Repeat("x", bytes)}, nil)
}

func TestShortRepliesShareAFrameAndALongOneARoundTrip(t *testing.T) {
	c := newTestSender()
	for pid := range 8 {
		c.join(nil).Send(answer(pid, 10))
	}
	if b := c.takeBurst(); len(b.statements) != 1 {
		t.Errorf("8 short replies take %d frames", len(b.statements))
	}
	c = newTestSender()
	c.join(nil).Send(answer(1, 300_000))
	c.finish(c.takeBurst())
	if len(c.replies) > 0 {
		t.Error("a lone reply of 300 KB takes more than one round trip")
	}
}

func TestAFrameWakesFewBackends(t *testing.T) {
	c := newTestSender()
	c.maxWoken = 2
	var callers []*Caller
	for range 8 {
		callers = append(callers, c.join(nil))
	}
	// A caller's first reply finds it polling, and its second waiting at a gate.
	for _, frames := range []int{1, 4} {
		for pid, caller := range callers {
			caller.Send(answer(pid, 10))
		}
		b := c.takeBurst()
		c.finish(b)
		if len(b.statements) != frames || len(c.replies) > 0 {
			t.Errorf("8 replies take %d frames, want %d; %d wait for another round trip", len(b.statements), frames, len(c.replies))
		}
	}
}

// A gate that stayed closed would hold a function for ever.
func TestExactlyTheCallersGatesAreHeldAtRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, held := newTestSender(), map[int64]bool{}
		callers := []*Caller{c.join(nil), c.join(nil), c.join(nil)}
		show := func(b burst) {
			for _, call := range gateCall.FindAllStringSubmatch(strings.Join(b.statements, " "), -1) {
				gate, _ := strconv.ParseInt(call[2], 10, 64)
				closes := call[1] == "try_advisory_lock"
				if held[gate] == closes {
					t.Fatalf("%s, though that is done already", call[0])
				}
				held[gate] = closes
			}
		}
		send := func(*rapid.T) {
			if b := c.takeBurst(); len(b.statements) > 0 {
				show(b)
				c.finish(b)
			}
		}
		pid := rapid.IntRange(0, len(callers)-1)
		t.Repeat(map[string]func(*rapid.T){
			"reply": func(t *rapid.T) {
				i := pid.Draw(t, "pid")
				callers[i].Send(answer(i, rapid.SampledFrom([]int{10, 10, 2000, 60_000}).Draw(t, "bytes")))
			},
			"refuse": func(t *rapid.T) { callers[pid.Draw(t, "pid")].Refuse() },
			"reconnect": func(t *rapid.T) {
				i := pid.Draw(t, "pid")
				callers[i].Close()
				callers[i] = c.join(nil)
			},
			"send": send,
			"fail": func(*rapid.T) {
				show(c.takeBurst())
				c.restartReplies(nil)
				clear(held)
			},
		})
		for len(c.replies)+len(c.unusedGates) > 0 {
			send(t)
		}
		for _, caller := range callers {
			if caller.gate != 0 && !held[caller.gate] {
				t.Fatalf("gate %d is not held", caller.gate)
			}
			delete(held, caller.gate)
		}
		for gate, isHeld := range held {
			if isHeld {
				t.Fatalf("gate %d is held for nobody", gate)
			}
		}
	})
}
