package pgwire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/semaphore"
)

func FuzzStartup(f *testing.F) {
	f.Add(encodePacket(version30, []byte("user\x00a\x00database\x00b\x00\x00")))
	f.Add(encodePacket(version30+9999, []byte("user\x00a\x00_pq_.x\x00\x00options\x00-c a=b\x00\x00")))
	f.Add(encodePacket(codeSSL, nil))
	f.Add([]byte("GET / HTTP/1.1\r\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		from := bytes.NewReader(input)
		code, body, err := readPacket(from, 1000)
		if err != nil {
			return
		}
		if !bytes.Equal(encodePacket(code, body), input[:len(input)-from.Len()]) {
			t.Fatal("the packet is not what was read")
		}
		parsed, err := parseStartup(code, body)
		if err != nil {
			return
		}
		// An independent decoder must see the client's parameters, less extensions, plus settings.
		var sent, forwarded pgproto3.StartupMessage
		if err := errors.Join(
			sent.Decode(encodePacket(version30, body)[4:]),
			forwarded.Decode(parsed.encode(version30, map[string]string{"added": "yes"})[4:]),
		); err != nil && len(body) > 1 {
			t.Fatal(err)
		}
		want := map[string]string{}
		maps.Copy(want, sent.Parameters)
		want["added"] = "yes"
		for _, name := range parsed.extensions {
			delete(want, name)
		}
		if !maps.Equal(forwarded.Parameters, want) || parsed.user != want["user"] {
			t.Fatalf("forwarded %q for %q", forwarded.Parameters, sent.Parameters)
		}
	})
}

// A trickle hands out its input in pieces of random size, and collects the output.
type trickle struct {
	input, output []byte
	random        *rand.Rand
}

func (t *trickle) Read(p []byte) (int, error) {
	if len(t.input) == 0 {
		return 0, io.EOF
	}
	n := copy(p, t.input[:min(len(t.input), 1+t.random.IntN(1<<t.random.IntN(20)))])
	t.input = t.input[n:]
	return n, nil
}

func (t *trickle) readArrived(p []byte) (int, error) {
	if t.random.IntN(2) == 0 {
		return 0, nil
	}
	return t.Read(p)
}

func (t *trickle) send(p []byte) error {
	t.output = append(t.output, p...)
	return nil
}

// An echoHandler replaces statements and values with themselves.
type echoHandler struct {
	noHandler
	session *session
}

func (echoHandler) Rewrite(_ context.Context, text []byte) *Rewrite { return &Rewrite{Text: text} }

func (echoHandler) Rows(_ context.Context, rows Rows) error {
	// Some rows are put off, and some then come a value at a time.
	if first := rows.Values(nil, 0); len(first) > 1 {
		rows.Truncate(min(len(first[0])%3, rows.Len()))
	}
	for row := range rows.Len() {
		for column, value := range rows.Values(nil, row) {
			if (row+column)%3 != 0 {
				rows.Replace(row, column, value)
			}
		}
	}
	return nil
}

func (h echoHandler) Claim(context.Context, []byte) bool {
	h.session.Running()
	return false
}

// relayBoth runs a session's two directions one after the other, and returns what came out.
func relayBoth(seed uint64, requests, replies []byte) (toServer, toClient []byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	up, down := &trickle{input: requests, random: random}, &trickle{input: replies, random: random}
	s := &session{
		requests: newStream(up, up), replies: newStream(down, down), parameters: map[string]string{},
		ctx: context.Background(),
		server: &Server{tempRoom: semaphore.NewWeighted(DefaultMaxTempBytes), config: Config{
			MaxTempBytes:      DefaultMaxTempBytes,
			MaxStatementBytes: 1 << random.IntN(21), ClaimCode: "A", NewHandler: func(Session) Handler { return nil },
		}},
	}
	s.handler = echoHandler{session: s}
	_, _ = s.relayRequests(), s.requests.flush()
	_, _ = s.relayReplies(), s.replies.flush()
	return up.output, down.output
}

func encodeAll[M pgproto3.Message](t testing.TB, messages ...M) (encoded []byte) {
	for _, message := range messages {
		var err error
		encoded, err = message.Encode(encoded)
		if err != nil {
			t.Fatal(err)
		}
	}
	return encoded
}

// conversation is one pipeline and its replies, with a value in every place that takes one.
func conversation(t testing.TB, value []byte) (requests, replies []byte) {
	row := &pgproto3.DataRow{Values: [][]byte{value, nil, {}, value}}
	return encodeAll[pgproto3.FrontendMessage](t,
			&pgproto3.Parse{Name: "s", Query: string(value), ParameterOIDs: []uint32{25}},
			&pgproto3.Describe{ObjectType: 'S', Name: "s"},
			&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{value, nil}, ParameterFormatCodes: []int16{1}},
			&pgproto3.Execute{}, &pgproto3.Sync{},
			&pgproto3.Query{String: string(value)}, &pgproto3.CopyData{Data: value}, &pgproto3.Sync{}, &pgproto3.CopyDone{},
		), encodeAll[pgproto3.BackendMessage](t,
			&pgproto3.ParseComplete{}, &pgproto3.ParameterDescription{ParameterOIDs: []uint32{25}}, &pgproto3.NoData{},
			&pgproto3.BindComplete{}, row, row, &pgproto3.NoticeResponse{Code: "A", Message: string(value)}, row,
			&pgproto3.CommandComplete{}, &pgproto3.ReadyForQuery{TxStatus: 'I'},
			&pgproto3.CopyInResponse{}, &pgproto3.ErrorResponse{Position: 1}, &pgproto3.ReadyForQuery{TxStatus: 'I'},
		)
}

func FuzzFraming(f *testing.F) {
	requests, replies := conversation(f, []byte("value"))
	f.Add(uint64(1), requests, replies)
	f.Add(uint64(2), []byte("Q\xff\xff\xff\xff"), []byte("D\x00\x00\x00\x06\x00\x01"))
	f.Fuzz(func(t *testing.T, seed uint64, requests, replies []byte) {
		toServer, toClient := relayBoth(seed, requests, replies)
		if !bytes.HasPrefix(requests, toServer) || !bytes.HasPrefix(replies, toClient) {
			t.Fatalf("relayed %q and %q", toServer, toClient)
		}
	})
}

func TestMessagesOfAnySizeSurviveAnySplit(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		var requests, replies []byte
		for range 4 {
			sizes := []int{0, idleBufferSize / 2, idleBufferSize, bulkBufferSize / 2, bulkBufferSize}
			size := max(0, sizes[random.IntN(len(sizes))]+random.IntN(60)-40)
			more, moreReplies := conversation(t, bytes.Repeat([]byte{'a' + byte(random.IntN(26))}, size))
			requests, replies = append(requests, more...), append(replies, moreReplies...)
		}
		if toServer, toClient := relayBoth(seed, requests, replies); !bytes.Equal(toServer, requests) || !bytes.Equal(toClient, replies) {
			t.Fatalf("seed %d: the bytes changed", seed)
		}
	}
}

func TestKeptDefinitionsAreBounded(t *testing.T) {
	var kept definitions
	for i := range 50_000 {
		kept.set(string(rune(i+1)), definition{bind: make([]byte, i%1000)})
	}
	total := 0
	for _, d := range kept.named {
		total += d.size()
	}
	if total != kept.size || total > maxKeptBytes || len(kept.get(string(rune(50_000))).bind) != 999 {
		t.Errorf("%d bytes kept, counted as %d", total, kept.size)
	}
}
