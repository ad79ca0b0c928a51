package model_test

import (
	"bytes"
	"context"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

var inventedModel = sync.OnceValues(func() (*model.Model, error) {
	return train.Train(context.Background(), modeltest.Stream(modeltest.Examples(4000)), train.Options{Seed: 1})
})

// version1 is a very small model, trained on inventedExamples. Every later
// release must read it and give the same answers.
const version1 = "testdata/version1.pgtags"

func readVersion1(t testing.TB) []byte {
	t.Helper()
	file, err := os.ReadFile(version1)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestSaveAndLoad(t *testing.T) {
	m, directory := modeltest.Must(t, inventedModel), t.TempDir()
	path := filepath.Join(directory, "places.pgtags")
	for range 2 {
		if err := m.Save(path); err != nil {
			t.Fatal(err)
		}
	}
	if loaded, err := model.Load(path); err != nil || !reflect.DeepEqual(loaded.Parts(), m.Parts()) {
		t.Errorf("the loaded model differs; error %v", err)
	}
	if entries, err := os.ReadDir(directory); err != nil || len(entries) != 1 {
		t.Errorf("the directory holds %v; error %v", entries, err)
	}
}

func TestVersion1KeepsItsAnswers(t *testing.T) {
	m := modeltest.Must(t, func() (*model.Model, error) { return model.Load(version1) })
	place := modeltest.At("abc Corner", 51.5, -0.12)
	place.Hours = "20:00-03:00"
	got := modeltest.Score(t, model.NewCPUScorer(m), model.Query{Place: place, TopK: 2})[0].Tags
	if want := []model.ScoredTag{{Tag: 2, Score: 0.9999985}, {Tag: 0, Score: 5.5508026e-06}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLoadRefusesBadFilesByName(t *testing.T) {
	file := readVersion1(t)
	edit := func(from, to string) []byte {
		return modeltest.WithChecksum(bytes.Replace(file[:len(file)-crc32.Size], []byte(from), []byte(to), 1))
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
		{edit(model.FileMagic+"\x01", model.FileMagic+"\x02"), "format version is 2"},
		{edit(`"default"`, `"unknown"`), "architecture is unknown"},
		{edit(`"features":3`, `"features":9`), "feature version is 9, which this release cannot read; upgrade"},
		{edit(`"features":3`, `"features":1`), "train it again"},
		{edit(`"name_width":32`, `"name_width":64`), "damaged"},
		{edit(`"output.biases"`, `"output.BIASES"`), "output layer"},
		{modeltest.WithChecksum(file[:len(file)/2]), "runs past the end"},
	} {
		path := filepath.Join(t.TempDir(), "mine.pgtags")
		if err := os.WriteFile(path, c.contents, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := model.Load(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error %v, want the path and %q", err, c.want)
		}
	}
}

func TestDamagedCompressedTableIsRefused(t *testing.T) {
	const frameMagic = "\x28\xb5\x2f\xfd"
	file := modeltest.Marshal(t, modeltest.Must(t, inventedModel))
	start := bytes.Index(file, []byte(frameMagic))
	for _, header := range []string{"none", frameMagic + "\xa0\xff\xff\xff\x7f", frameMagic + "\xa0\x40\x00\x00\x00"} {
		damaged := slices.Clone(file[:len(file)-crc32.Size])
		copy(damaged[start:], header)
		if _, err := model.Parse(modeltest.WithChecksum(damaged)); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%q: error %v", header, err)
		}
	}
}

func TestStarterIsSmallAndCredited(t *testing.T) {
	starter := modeltest.Must(t, model.Starter)
	info, size := starter.Info(), len(modeltest.Marshal(t, starter))
	if size > 32_000_000 || !strings.Contains(info.Attribution, "OpenStreetMap") || !strings.HasPrefix(info.Command, "pgtags train ") {
		t.Errorf("%d bytes, %+v", size, info)
	}
}

// FuzzParse gives each input a right checksum, to reach the checks behind it.
// Whatever passes them must be safe to score with.
func FuzzParse(f *testing.F) {
	file := readVersion1(f)
	f.Add(file[:len(file)-crc32.Size])
	f.Add([]byte(model.FileMagic + "\x01\x00\x00\x00\x02\x00\x00\x00{}"))
	queries := append(modeltest.Queries(8), model.Query{Place: vectorize.Place{Name: strings.Repeat("Bank ", 99)}, TopK: -1})
	f.Fuzz(func(t *testing.T, body []byte) {
		m, err := model.Parse(modeltest.WithChecksum(body))
		if err != nil {
			return
		}
		for _, answer := range modeltest.Score(t, model.NewCPUScorer(m), queries...) {
			for _, tag := range answer.Tags {
				if int(tag.Tag) >= len(m.Tags()) {
					t.Fatalf("tag %d of %d", tag.Tag, len(m.Tags()))
				}
			}
		}
	})
}

// The file holds newUntrainedPaper's base+s_geo+t_lstm. Every later release must
// read it and give the same answers.
func TestPaperVersion1KeepsItsAnswers(t *testing.T) {
	m := modeltest.Must(t, func() (*model.Model, error) { return model.Load("testdata/paper_version1.pgtags") })
	place := modeltest.At("abc Corner", 51.5, -0.12)
	place.Hours = "20:00-03:00"
	got := modeltest.Score(t, model.NewCPUScorer(m), model.Query{Place: place, TopK: 2})[0].Tags
	if want := []model.ScoredTag{{Tag: 1, Score: 0.8807971}, {Tag: 3, Score: 0.84130484}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
