package pgwire_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

const (
	// large is an expression of 24 MB, and mayHold is what the proxy may hold of it.
	large   = "repeat(repeat('x', 1000), 24000)"
	mayHold = 8 << 20
)

func inUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// digest sends a script and ends the session. It gives the type, size and checksum of each reply,
// and the most memory that was in use while the body of a large one was still unread.
func (c *rawClient) digest(script ...string) (replies []string, held int64) {
	before := inUse()
	c.play(append(script, "X")...)
	for header := make([]byte, 5); ; {
		if _, err := io.ReadFull(c.conn, header); err != nil {
			return replies, held
		}
		size, sum := int64(binary.BigEndian.Uint32(header[1:]))-4, crc32.NewIEEE()
		if size > mayHold {
			held = max(held, inUse()-before)
		}
		must(io.CopyN(sum, c.conn, size))
		replies = append(replies, fmt.Sprintf("%c %d %x", header[0], size, sum.Sum32()))
	}
}

// shouting rewrites the statements that mention "whisper", and puts that value in capitals.
func shouting() pgwire.Config {
	config := hooks{rewrite: commentOn, rows: editValues(func(value []byte) []byte {
		if string(value) == "whisper" {
			return []byte("WHISPER!")
		}
		return value
	})}.config()
	config.Wants = func(text []byte) bool { return bytes.Contains(text, []byte("whisper")) }
	return config
}

func TestLargeRepliesPassInBoundedMemory(t *testing.T) {
	raise := func(level, rest string) string { return "Q DO $$BEGIN RAISE " + level + " USING " + rest + "; END$$" }
	const edited = "SELECT 'whisper' AS a, " + large + ", NULL, '', 'whisper' AS b FROM generate_series(1, 2)"
	p := startProxy(t, shouting())
	for name, script := range map[string][]string{
		"row":                 {"Q SELECT " + large},
		"row of small values": {"Q SELECT 'whisper' AS a" + strings.Repeat(", repeat('x', 24000)", 1000)},
		"edited row":          {"Q " + edited},
		"edited portal":       {"P s|" + edited, "S", "B |s", "E |", "S"},
		"portal read by SQL":  {"Q BEGIN", "P |" + edited, "B p|", "S", "Q FETCH 1 FROM p"},
		"copy":                {"Q COPY (SELECT " + large + ") TO STDOUT"},
		"notice":              {raise("NOTICE", "MESSAGE = "+large)},
		"unclaimed notice":    {raise("INFO", "ERRCODE = '"+claimCode+"', MESSAGE = "+large)},
		"error":               {"Q SET log_min_messages = panic", raise("EXCEPTION", "MESSAGE = 'short', DETAIL = "+large), "Q SELECT 1"},
	} {
		script = append([]string{"Q SELECT 'whisper' AS a"}, script...)
		got, held := p.raw(t).digest(script...)
		for i, line := range script {
			script[i] = strings.ReplaceAll(line, "whisper", "WHISPER!")
		}
		if want, _ := logInRaw(t, p.upstream).digest(script...); !slices.Equal(got, want) || held > mayHold {
			t.Errorf("%s: held %d bytes, and relayed\n%q, want\n%q", name, held, got, want)
		}
	}
}

// A scripted server can send what a real one makes only slowly, or only in some versions.
func TestLargeRepliesOfEveryTypePassInBoundedMemory(t *testing.T) {
	for _, kind := range []byte("STVAtC?") {
		reply := []byte(message(kind, "search_path\x00"+strings.Repeat("x", 3*mayHold)+"\x00"))
		got, held := startProxy(t, pgwire.Config{Upstream: mockServer(t, func(conn net.Conn, _ uint32, _ string) {
			must(conn.Write([]byte(welcome)))
			read(conn, len(encodeLine("Q SELECT"))+len(encodeLine("X")))
			must(conn.Write(reply))
		})}).raw(t).digest("Q SELECT")
		if want := fmt.Sprintf("%c %d %x", kind, len(reply)-5, crc32.ChecksumIEEE(reply[5:])); !slices.Contains(got, want) || held > mayHold {
			t.Errorf("%c: held %d bytes, and relayed %q, want %q", kind, held, got, want)
		}
	}
}

// The server ignores a stray CopyDone, and sends no ParseComplete until it is asked to flush.
func TestPipelineThatNeverSyncsHoldsBoundedMemory(t *testing.T) {
	p := startProxy(t, pgwire.Config{})
	client, observer := p.raw(t), p.connect(t)
	requests := slices.Concat(encodeLine("P |SELECT 1"), bytes.Repeat(encodeLine("c"), 400_000), encodeLine("P |SELECT 'last'"))
	before := inUse()
	client.write(requests)
	eventually(t, "the last request", func() bool {
		return value[string](t, observer, "SELECT query FROM pg_stat_activity WHERE pid = $1", client.pid) == "SELECT 'last'"
	})
	if held := inUse() - before; held > mayHold {
		t.Errorf("held %d bytes", held)
	}
	client.play("S", "until ReadyForQuery")
	if len(client.trace) != 3 {
		t.Errorf("got %q, want two ParseComplete and ReadyForQuery", client.trace)
	}
}

func TestRewrittenStatementsHoldBoundedMemory(t *testing.T) {
	conn := startProxy(t, hooks{rewrite: func(_ context.Context, _ pgwire.Session, text string) *pgwire.Rewrite {
		return &pgwire.Rewrite{Text: []byte(text), Position: func(at int) int { return min(at, strings.Index(text, "--")) }}
	}}.config()).connect(t)
	before := inUse()
	for i := range 100 {
		must(conn.PgConn().Prepare(bounded(t), fmt.Sprint("s", i), "SELECT 1 --"+strings.Repeat("-", 250_000), nil))
	}
	if held := inUse() - before; held > mayHold {
		t.Errorf("held %d bytes", held)
	}
}

func TestRowsThatGrowAreSentAsTheyAreMade(t *testing.T) {
	grown := bytes.Repeat([]byte("x"), 20_000)
	conn := startProxy(t, hooks{rewrite: commentOn, rows: func(rows pgwire.Rows) error {
		rows.Truncate(1)
		rows.Replace(0, 0, grown)
		return nil
	}}.config()).connect(t)
	before := inUse()
	rows := must(conn.Query(bounded(t), "SELECT '' FROM generate_series(1, 3000)", pgx.QueryExecModeSimpleProtocol))
	count := 0
	for ; rows.Next() && bytes.Equal(rows.RawValues()[0], grown); count++ {
		if count%500 == 0 && inUse()-before > mayHold {
			t.Errorf("held too much at row %d", count)
		}
	}
	if rows.Close(); count != 3000 {
		t.Errorf("%d rows, %v", count, rows.Err())
	}
}

func TestOnlyRowsThatMayBeEditedNeedAFile(t *testing.T) {
	const twoMegabytes = "repeat('x', 2000000)"
	p := startProxy(t, shouting())
	client := p.raw(t)
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	client.play("Q SELECT 'whisper'", "P edited|SELECT 'whisper', "+twoMegabytes, "P |SELECT 'whisper'", "B |", "E |", "S",
		"Q SELECT "+twoMegabytes, "P |SELECT $1::text", "B ||"+strings.Repeat("x", 2000000), "E |", "S", "B |edited", "E |", "S")
	got := strings.Split(client.rest(), "\n")
	passed := slices.DeleteFunc(slices.Clone(got), func(line string) bool { return len(line) < 2000000 })
	if last := got[len(got)-1]; len(passed) != 2 || !strings.HasPrefix(last, "ErrorResponse FATAL 58030") {
		t.Errorf("%d large rows passed, and the last message is %.200s", len(passed), last)
	}
}

func TestLargeRowsTakeTurnsOnDiskAndLeaveNoFile(t *testing.T) {
	config := shouting()
	config.MaxTempBytes = 30_000_000
	p, directory := startProxy(t, config), t.TempDir()
	t.Setenv("TMPDIR", directory)
	var clients sync.WaitGroup
	for range 3 {
		conn, ctx := p.connect(t), bounded(t)
		clients.Go(func() {
			var text, word string
			if err := conn.QueryRow(ctx, "SELECT "+large+", 'whisper'").Scan(&text, &word); err != nil || word != "WHISPER!" {
				t.Errorf("got %q, %v", word, err)
			}
		})
	}
	clients.Wait()
	if left := must(os.ReadDir(directory)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	_, err := p.connect(t).Exec(bounded(t), "SELECT 'whisper', "+large+", "+large)
	wantCode(t, err, pgerrcode.ConfigurationLimitExceeded)
}

func TestLargeNoticesAreClaimedOneAtATime(t *testing.T) {
	const size = 40_000_000 // Two are more than all sessions may hold.
	var holding atomic.Int64
	var first atomic.Bool
	sizes, release := make(chan int, 2), make(chan struct{})
	config := hooks{claim: func(_ pgwire.Session, message string) bool {
		if holding.Add(1) > 1 {
			t.Error("two large notices are held at once")
		}
		defer holding.Add(-1)
		if sizes <- len(message); !first.Swap(true) {
			<-release
		}
		return true
	}}.config()
	config.ClaimsLarge = func([]byte) bool { return true }
	p := startProxy(t, config)
	observer, early, late := p.connect(t), p.raw(t), p.raw(t)
	pgtest.Exec(t, observer, createAsk)
	ask := fmt.Sprintf("Q SELECT ask(repeat(repeat('x', 1000), %d))", size/1000)
	early.play(ask)
	got := []int{<-sizes}
	late.play(ask)
	awaitEvent(t, observer, late.pid, "ClientWrite")
	close(release)
	got = append(got, <-sizes)
	if !slices.Equal(got, []int{size, size}) {
		t.Errorf("claimed %d bytes", got)
	}
}
