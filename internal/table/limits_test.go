package table_test

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/pgtags/pgtags/internal/table"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestInputThatWouldSwellIsRefused(t *testing.T) {
	type note struct {
		Name string `parquet:"name"`
		Tags string `parquet:"tags"`
	}
	longRows := slices.Repeat([]note{{Name: strings.Repeat("x", 60<<10)}}, 2200)
	const tags = "amenity=cafe|name=Luna"
	outline := make([]int64, 1_500_000)
	for i := range outline {
		outline[i] = int64(i + 1)
	}
	for _, c := range []struct{ text, want string }{
		{`{"name":"x","tags":[` + strings.Repeat(`"a",`, 1<<20) + `"b"]}`, "the list is over the limit of 64 KiB"},
		{`{"name":"x","tags":[` + numbered(`"%d",`, 2000) + `"b"]}`, "the list is over the limit of 2000 items"},
		{"name,tags\n" + strings.Repeat("x", 65<<10) + ",a", "the name and hours are over the limit of 64 KiB"},
		{"name,tags\nx" + strings.Repeat(",", 1<<20) + "a", "over the limit of 20000 fields"},
		{`{"name":"x","tags":[]` + strings.Repeat(`,"":0`, 1<<20) + "}", "over the limit of 20000 keys"},
		{gzipped("PAR1" + strings.Repeat("\x00", 40<<20)), "unpacks to over 50 times its size"},
		{
			parquetFile(t, longRows, 10_000, parquet.Compression(&parquet.Zstd), parquet.PageBufferSize(1<<30), parquet.SkipPageBounds("name")),
			"pages unpack to over 128 MiB",
		},
		{osmHeader() + osmBlob("OSMData", osmBlock(ways, osmElement{id: 1, tags: tags, members: outline}), true), "the outlines of the places are over the limit"},
		{
			osmHeader() + osmBlob("OSMData", osmBlock(relations, osmElement{id: 1, tags: tags + "|type=multipolygon", members: outline}), true),
			"the outlines of the places are over the limit",
		},
	} {
		if _, err := readExamples(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %.200v, want %q", c.text, err, c.want)
		}
	}
}

// The commands keep thousands of examples at a time.
func TestExamplesDoNotKeepTheirRows(t *testing.T) {
	text := "name,tags,outline\n" + strings.Repeat("Luna,Bar,"+strings.Repeat("x", 1<<20)+"\n", 40)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	examples, err := readExamples(text)
	runtime.GC()
	runtime.ReadMemStats(&after)
	if kept := int64(after.HeapAlloc) - int64(before.HeapAlloc); err != nil || len(examples) != 40 || kept > 10<<20 {
		t.Errorf("%d examples keep %d bytes, %v", len(examples), kept, err)
	}
	runtime.KeepAlive(examples)
	runtime.KeepAlive(text)
}

func TestGzippedJSONFromAPipeStaysPacked(t *testing.T) {
	text := gzipped(strings.Repeat(`{"name":"Luna"}`+strings.Repeat(" ", 1<<20), 40))
	rows, err := table.Open(t.Context(), "a pipe", pipe{strings.NewReader(text)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	count := -1
	for ; err == nil; count++ {
		_, err = rows.Next()
	}
	if _, copied := rows.Progress(); err != io.EOF || count != 40 || copied > 1<<20 { //nolint:errorlint // Next promises io.EOF itself
		t.Errorf("%d rows from a copy of %d bytes, %v", count, copied, err)
	}
}
