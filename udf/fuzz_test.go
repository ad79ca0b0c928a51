package udf

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/vectorize"
)

// packedArguments are those of pgtags.pack. A nil pointer is NULL.
type packedArguments struct {
	form                        sql.Form
	name, hours, culture, model string
	known                       []string
	group                       string
	lat, lon, threshold         *float64
	topK                        *int32
}

// pack is pgtags.pack, written apart from the reader that it tests.
func (a packedArguments) pack() string {
	texts := []byte(a.name + "\x00" + a.hours + "\x00" + a.culture + "\x00")
	return string(slices.Concat(texts, nullable(a.lat), nullable(a.lon), nullable(a.threshold), nullable(a.topK),
		[]byte(a.model+"\x00"), sql.AppendTextArray(nil, a.known), []byte("\x00"+a.group), []byte{0, byte(a.form)}))
}

func nullable[T float64 | int32](value *T) []byte {
	if value == nil {
		return []byte{0}
	}
	encoded, _ := binary.Append([]byte{1}, binary.BigEndian, *value) // both types have a fixed size
	return encoded
}

// packWindow is the report of a send step, in which each call's key is its row's number, or is from keys.
func packWindow(calls []packedArguments, keys ...byte) string {
	window := binary.BigEndian.AppendUint32(make([]byte, 12), uint32(len(calls)))
	window = binary.BigEndian.AppendUint32(window, 1)
	var packed strings.Builder
	for row, a := range calls {
		key := uint64(row)
		if keys != nil {
			key = uint64(keys[row])
		}
		window = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(window, 8), key)
		packed.WriteString(a.pack())
	}
	return string(window) + packed.String()
}

// Whatever is packed reads back as it was, whatever follows it, and no part of it reads as a call.
func FuzzUnpack(f *testing.F) {
	f.Add("Bank", "Mo-Fr 09:00-17:00", "JP", " mine ", 35.7, 139.7, 0.25, int32(3), byte(1), byte(0), "next")
	f.Add("", "", "", "", 0.0, 0.0, 0.0, int32(0), byte(0), byte(15), "")
	f.Add("Bank", "", "", "", 1.0, 1.0, math.NaN(), int32(1), byte(0), byte(0), "\x00")
	f.Add("Bank", "", "", "", 1.0, 1.0, 1.0, int32(-1), byte(0), byte(3), "")
	f.Add("Bank", "", "nowhere", "", 139.7, 35.7, 1.0, int32(1), byte(0), byte(0), "")
	f.Add(strings.Repeat("x", smallestArgumentLimit+1), "", "", "", 1.0, 1.0, 1.0, int32(1), byte(0), byte(0), "")
	f.Fuzz(func(t *testing.T, name, hours, culture, modelName string, lat, lon, threshold float64, topK int32, form, nulls byte, next string) {
		if strings.Contains(name+hours+culture+modelName, "\x00") {
			return // Postgres has no such text.
		}
		a := packedArguments{form: sql.Form(form), name: name, hours: hours, culture: culture, model: modelName}
		a.known, a.group = []string{hours, modelName}, name
		a.lat, a.lon = pointerIf(&lat, nulls&1 == 0), pointerIf(&lon, nulls&2 == 0)
		want := model.Query{Known: a.known, Group: strings.TrimSpace(name), Threshold: 0.5, TopK: -1}
		switch a.form {
		case sql.FormBestInGroup:
			want.Threshold = 0
		case sql.FormConflicts:
			want.Kind = model.Conflicts
		}
		if nulls&4 == 0 {
			a.threshold, want.Threshold = &threshold, threshold
		}
		if nulls&8 == 0 {
			a.topK, want.TopK = &topK, int(topK)
		}
		var err error
		want.Place, err = vectorize.NewPlace(name, hours, a.lat, a.lon, culture)
		valid := err == nil && max(len(name), len(hours)) <= smallestArgumentLimit &&
			want.Threshold >= 0 && want.Threshold <= 1 && (a.topK == nil || topK >= 0)

		packed := a.pack()
		c, rest, ok := unpack(packed+next, smallestArgumentLimit)
		if !ok || rest != next || c.form != a.form || c.model != strings.Trim(modelName, " ") {
			t.Fatalf("read %+v and left %q, with ok %v", c, rest, ok)
		}
		if valid != (c.invalid == nil) || valid && !reflect.DeepEqual(c.query, want) {
			t.Errorf("read %+v with error %v, want %+v and valid %v", c.query, c.invalid, want, valid)
		}
		for length := range packed {
			if _, _, ok := unpack(packed[:length], smallestArgumentLimit); ok {
				t.Fatalf("the first %d of %d bytes read as a call", length, len(packed))
			}
		}
	})
}

// An answer is staged under a key only if it is right for every row that has the key.
func FuzzUnpackWindow(f *testing.F) {
	f.Add([]byte{0, 0, 1, 1, 1, 1, 2, 1, 2, 4, 3, 2, 4, 3}, "")
	f.Add([]byte{0, 0}, packWindow([]packedArguments{{name: "Bank"}})[:30])
	choices := []packedArguments{{name: "a"}, {name: "b"}, {name: "a", lat: new(999.0)}, {name: "a", model: "other"}, {name: "c"}}
	const invalid, ofAnotherModel = 2, 3
	f.Fuzz(func(t *testing.T, rows []byte, arbitrary string) {
		predictors := map[string]*predictor{"": {}}
		var w workload
		_, _ = unpackWindow(&w, predictors, nil, arbitrary, smallestArgumentLimit)

		var keys []byte
		var calls []packedArguments
		chosen := map[byte][]int{}
		for ; len(rows) >= 2 && len(calls) < maxWindowRows; rows = rows[2:] {
			key, choice := rows[0], int(rows[1])%len(choices)
			keys, calls, chosen[key] = append(keys, key), append(calls, choices[choice]), append(chosen[key], choice)
		}
		slots, ok := unpackWindow(&w, predictors, nil, packWindow(calls, keys...), smallestArgumentLimit)
		if ok != (len(calls) > 0) || len(slots) != len(calls) {
			t.Fatalf("%d rows gave %d slots, with ok %v", len(calls), len(slots), ok)
		}
		for row, slot := range slots {
			sharing := chosen[keys[row]]
			want := slices.Index(keys, keys[row]) == row && slices.Min(sharing) == slices.Max(sharing) &&
				sharing[0] != invalid && sharing[0] != ofAnotherModel
			if want != (slot >= 0) || want && w.calls[slot].query.Place.Name != calls[row].name {
				t.Errorf("row %d of keys %v has slot %d", row, keys, slot)
			}
		}
	})
}

func FuzzRowFeed(f *testing.F) {
	f.Add(strings.Repeat("\x00", 23) + "\x09" + `["a","b"]` + "\x00\x00\x00\x09" + `("x""",y)`)
	f.Fuzz(func(t *testing.T, batch string) {
		batches := make(chan string, 1)
		batches <- batch
		close(batches)
		feed := rowFeed{ctx: t.Context(), batches: batches, maxRows: 100}
		columns, err := feed.columns()
		for err == nil {
			var row []string
			if row, err = feed.next(); err == nil && len(row) != len(columns) {
				t.Errorf("row %q has not the columns %q", row, columns)
			}
		}
	})
}

// Whatever a client sends, the service connection runs nothing but a comment.
func FuzzEnvelope(f *testing.F) {
	f.Add([]byte("A"+strings.Repeat("0", ticketDigits+signatureDigits)+"ff"), []byte("\n\\é; DROP TABLE t"))
	f.Add([]byte("R\nDROP TABLE t;--"+strings.Repeat("0", ticketDigits+signatureDigits)), []byte("{}"))
	f.Fuzz(func(t *testing.T, message, reply []byte) {
		e, ok := parseEnvelope(message)
		if !ok {
			return
		}
		if _, authentic := e.open([]byte("secret")); authentic {
			t.Error("a made-up message is authentic")
		}
		const size = 99
		for _, frame := range e.frames([]byte("secret"), reply, size) {
			if !strings.HasPrefix(frame, "--") || len(frame) > size || strings.ContainsFunc(frame, func(r rune) bool { return r < ' ' || r > '~' }) {
				t.Errorf("frame %q", frame)
			}
		}
	})
}
