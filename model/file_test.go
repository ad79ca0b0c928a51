package model

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/vectorize"
)

// version1 is a very small model, trained on inventedExamples. Every later
// release must read it and give the same answers.
const version1 = "testdata/version1.pgtags"

func marshal(t testing.TB, m *Model) []byte {
	t.Helper()
	file, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func readVersion1(t testing.TB) []byte {
	t.Helper()
	file, err := os.ReadFile(version1)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func withChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clip(body), checksum(body))
}

func TestSaveAndLoad(t *testing.T) {
	m, directory := must(t, inventedModel), t.TempDir()
	path := filepath.Join(directory, "places.pgtags")
	for range 2 {
		if err := m.Save(path); err != nil {
			t.Fatal(err)
		}
	}
	if loaded, err := Load(path); err != nil || !reflect.DeepEqual(loaded, m) {
		t.Errorf("the loaded model differs; error %v", err)
	}
	if entries, err := os.ReadDir(directory); err != nil || len(entries) != 1 {
		t.Errorf("the directory holds %v; error %v", entries, err)
	}
}

func TestVersion1KeepsItsAnswers(t *testing.T) {
	m := must(t, func() (*Model, error) { return Load(version1) })
	place := at("abc Corner", 51.5, -0.12)
	place.Hours = "20:00-03:00"
	got := score(t, NewCPUScorer(m), Query{Place: place, TopK: 2})[0].Tags
	if want := []ScoredTag{{2, 0.9999985}, {0, 5.5508026e-06}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLoadRefusesBadFilesByName(t *testing.T) {
	file := readVersion1(t)
	edit := func(from, to string) []byte {
		return withChecksum(bytes.Replace(file[:len(file)-checksumSize], []byte(from), []byte(to), 1))
	}
	flipped := slices.Clone(file)
	flipped[len(file)/2] ^= 1
	for _, c := range []struct {
		contents []byte
		want     string
	}{
		{nil, "not a pgtags model"},
		{[]byte("name,hours,lat,lon\n"), "not a pgtags model"},
		{file[:10], "cut short"},
		{file[:len(file)-1], "cut short"},
		{append(slices.Clip(file), 0), "checksum"},
		{flipped, "checksum"},
		{edit(fileMagic+"\x01", fileMagic+"\x02"), "format version is 2"},
		{edit(`"default"`, `"unknown"`), "architecture is unknown"},
		{edit(`"features":3`, `"features":9`), "feature version is 9, which this release cannot read; upgrade"},
		{edit(`"features":3`, `"features":1`), "train it again"},
		{edit(`"name_width":32`, `"name_width":64`), "damaged"},
		{edit(`"output.biases"`, `"output.BIASES"`), "output layer"},
		{withChecksum(file[:len(file)/2]), "runs past the end"},
	} {
		path := filepath.Join(t.TempDir(), "mine.pgtags")
		if err := os.WriteFile(path, c.contents, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error %v, want the path and %q", err, c.want)
		}
	}
}

func TestStarterIsSmallAndCredited(t *testing.T) {
	info := must(t, Starter).Info()
	if len(starterFile) > 24_000_000 || !strings.Contains(info.Attribution, "OpenStreetMap") || !strings.HasPrefix(info.Command, "pgtags train ") {
		t.Errorf("%d bytes, %+v", len(starterFile), info)
	}
}

// FuzzParse gives each input a right checksum, to reach the checks behind it.
// Whatever passes them must be safe to score with.
func FuzzParse(f *testing.F) {
	file := readVersion1(f)
	f.Add(file[:len(file)-checksumSize])
	f.Add([]byte(fileMagic + "\x01\x00\x00\x00\x02\x00\x00\x00{}"))
	queries := append(inventedQueries(8), Query{Place: vectorize.Place{Name: strings.Repeat("Bank ", 99)}, TopK: -1})
	f.Fuzz(func(t *testing.T, body []byte) {
		m, err := Parse(withChecksum(body))
		if err != nil {
			return
		}
		for _, answer := range score(t, NewCPUScorer(m), queries...) {
			for _, tag := range answer.Tags {
				if int(tag.Tag) >= len(m.Tags()) {
					t.Fatalf("tag %d of %d", tag.Tag, len(m.Tags()))
				}
			}
		}
	})
}
