package protocol_test

import (
	"bytes"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/udf/protocol/protocoltest"
	"github.com/pgtags/pgtags/vectorize"
)

const limit = protocol.SmallestArgumentLimit

// Whatever is packed reads back as it was, whatever follows it, and no part of it reads as a call.
func FuzzUnpack(f *testing.F) {
	f.Add("Bank", "Mo-Fr 09:00-17:00", "JP", " mine ", 35.7, 139.7, 0.25, int32(3), byte(1), byte(0), "next")
	f.Add("", "", "", "", 0.0, 0.0, 0.0, int32(0), byte(0), byte(15), "")
	f.Add("Bank", "", "", "", 1.0, 1.0, math.NaN(), int32(1), byte(0), byte(0), "\x00")
	f.Add("Bank", "", "", "", 1.0, 1.0, 1.0, int32(-1), byte(0), byte(3), "")
	f.Add("Bank", "", "nowhere", "", 139.7, 35.7, 1.0, int32(1), byte(0), byte(0), "")
	f.Add(strings.Repeat("x", limit+1), "", "", "", 1.0, 1.0, 1.0, int32(1), byte(0), byte(0), "")
	f.Fuzz(func(t *testing.T, name, hours, culture, modelName string, lat, lon, threshold float64, topK int32, kind, nulls byte, next string) {
		if strings.Contains(name+hours+culture+modelName, "\x00") {
			return // Postgres has no such text.
		}
		a := protocoltest.Arguments{AnswerKind: sql.AnswerKind(kind), Name: name, Hours: hours, Culture: culture, Model: modelName, Known: []string{hours, modelName}, Group: name}
		want := model.Query{Known: a.Known, Group: strings.TrimSpace(name), Threshold: 0.5, TopK: -1}
		switch a.AnswerKind {
		case sql.AnswerBestInGroup:
			want.Threshold = 0
		case sql.AnswerConflicts:
			want.Kind = model.Conflicts
		}
		if nulls&1 == 0 {
			a.Lat = &lat
		}
		if nulls&2 == 0 {
			a.Lon = &lon
		}
		if nulls&4 == 0 {
			a.Threshold, want.Threshold = &threshold, threshold
		}
		if nulls&8 == 0 {
			a.TopK, want.TopK = &topK, int(topK)
		}
		var err error
		want.Place, err = vectorize.NewPlace(name, hours, a.Lat, a.Lon, culture)
		valid := err == nil && max(len(name), len(hours)) <= limit && want.Threshold >= 0 && want.Threshold <= 1 && (a.TopK == nil || topK >= 0)

		packed := a.Pack()
		c, rest, ok := protocol.Unpack(packed+next, limit)
		if !ok || rest != next || c.AnswerKind != a.AnswerKind || c.Model != strings.Trim(modelName, " ") {
			t.Fatalf("read %+v and left %q, with ok %v", c, rest, ok)
		}
		if valid != (c.Invalid == nil) || valid && !reflect.DeepEqual(c.Query, want) {
			t.Errorf("read %+v with error %v, want %+v and valid %v", c.Query, c.Invalid, want, valid)
		}
		for length := range packed {
			if _, _, ok := protocol.Unpack(packed[:length], limit); ok {
				t.Fatalf("the first %d of %d bytes read as a call", length, len(packed))
			}
		}
	})
}

// A message opens to its body, and does not once it has been changed.
func FuzzEnvelope(f *testing.F) {
	f.Add("a body\x00\x00", uint(1), byte(0x20))
	f.Add("", uint(70), byte(1))
	f.Fuzz(func(t *testing.T, body string, at uint, flip byte) {
		message, keys := protocoltest.Message(protocol.KindReport, 1, body), protocol.NewKeys(protocoltest.Secret)
		envelope, _ := protocol.ParseEnvelope(message)
		if request, ok := envelope.Open(keys); !ok || request.Body != body || request.Kind != protocol.KindReport {
			t.Fatalf("opened %+v, with ok %v", request, ok)
		}
		if _, ok := envelope.Open(protocol.NewKeys([]byte("another"))); ok {
			t.Error("another secret opens it")
		}
		altered := bytes.Clone(message)
		altered[at%uint(len(message))] ^= flip
		envelope, _ = protocol.ParseEnvelope(altered)
		if _, ok := envelope.Open(keys); ok && (altered[1] != message[1] || !bytes.EqualFold(altered, message)) {
			t.Errorf("%q is authentic", altered)
		}
	})
}

var frameStatement = regexp.MustCompile(`^(--( [0-9a-f]+:[+.][A-Za-z0-9+/=]+)+) \nSELECT (pg_\w+\(-?\d+\),?)+$`)

// Whatever a reply holds, the service connection runs nothing but a comment that fits, and calls on locks.
func FuzzFrame(f *testing.F) {
	f.Add("\n\\é; DROP TABLE t", uint16(0))
	f.Add(strings.Repeat("x", 5000), uint16(924))
	f.Fuzz(func(t *testing.T, answer string, extra uint16) {
		size := 99 + int(extra)
		delivery := protocoltest.Request(protocol.KindAsk, 1, "").Answer(protocol.Reply{Answer: answer}, nil)
		for piece := range delivery.Pieces(size) {
			frame := protocol.Frame{Bytes: size}
			if !frame.Add(&delivery, piece) {
				t.Fatalf("piece %d does not fit an empty frame", piece)
			}
			frame.Add(&delivery, delivery.Pieces(size)-1)
			if match := frameStatement.FindStringSubmatch(frame.Statement()); match == nil || len(match[1]) > size {
				t.Errorf("frame %q", frame.Statement())
			}
		}
	})
}
