package cli_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/cli"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// numberedPlaces spans several batches. Every fourth name is blank, and every hundredth row has unreadable hours.
func numberedPlaces(rows int) (text string, places []vectorize.Place) {
	names := []string{"Pizzeria Luna", `Joe's "Best",` + "\nBar", " ", "ホテル月"}
	var out strings.Builder
	writer := csv.NewWriter(&out)
	_ = writer.Write([]string{"id", "Name", "hours", "lat", "lon"})
	for i := range rows {
		place := vectorize.Place{Name: names[i%len(names)], Lat: float64(1 + i%89), Lon: float64(i % 173), HasPosition: true}
		if i%100 == 0 {
			place.Hours = "ask inside"
		}
		_ = writer.Write([]string{strconv.Itoa(i), place.Name, place.Hours, fmt.Sprint(place.Lat), fmt.Sprint(place.Lon)})
		places = append(places, place)
	}
	writer.Flush()
	return out.String(), places
}

func TestPredictAddsTheModelsTagsAsPostgresPrintsThem(t *testing.T) {
	text, places := numberedPlaces(20_000)
	var stdout, stderr strings.Builder
	code := cli.Run(t.Context(), []string{"predict", "--threshold", "0.05", "-"}, cli.Streams{In: strings.NewReader(text), Out: &stdout, Err: &stderr})
	if want := "pgtags: warning: the hours of 200 rows could not be read and were treated as missing\n"; code != 0 || stderr.String() != want {
		t.Fatalf("exit %d, stderr %q", code, stderr.String())
	}
	input, _ := csv.NewReader(strings.NewReader(text)).ReadAll()
	output, err := csv.NewReader(strings.NewReader(stdout.String())).ReadAll()
	if err != nil || len(output) != len(input) || !slices.Equal(output[0], append(input[0], "predicted")) {
		t.Fatalf("%d rows, %v", len(output), err)
	}

	starter, err := model.Starter()
	if err != nil {
		t.Fatal(err)
	}
	scorer := model.NewCPUScorer(starter)
	defer scorer.Close()
	conn := pgtest.Connect(t, pgtest.NewDatabase(t))
	for i := 0; i < len(places); i += 97 {
		want := ""
		if !places[i].Blank() {
			answers, tags := make([]model.Answer, 1), []string{}
			if err := scorer.Score([]model.Query{{Place: places[i], Threshold: 0.05, TopK: -1}}, answers); err != nil {
				t.Fatal(err)
			}
			for _, tag := range answers[0].Tags {
				tags = append(tags, starter.Tags()[tag.Tag])
			}
			if err := conn.QueryRow(t.Context(), "SELECT $1::text[]::text", tags).Scan(&want); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(output[i+1], append(input[i+1], want)) {
			t.Fatalf("got %q, want %q and %q", output[i+1], input[i+1], want)
		}
	}
}

func TestPredictWritesEveryRowBeforeABadOne(t *testing.T) {
	stdout, stderr, code := run(t, "predict", "--threshold", "1", writePlaces(t, "name;lat;lon\nLuna;1,5;2\nSol;139;35\nRoma;;\n"))
	if code != 1 || stdout != "name,lat,lon,predicted\nLuna,\"1,5\",2,{}\n" {
		t.Errorf("exit %d, stdout %q", code, stdout)
	}
	if !strings.Contains(stderr, "no column for hours") || !strings.Contains(stderr, "our places.csv, line 3: lat 139") {
		t.Errorf("stderr %q", stderr)
	}
}

func TestPredictRefusesAThresholdOutOfRange(t *testing.T) {
	for _, threshold := range []string{"-0.1", "50", "NaN"} {
		if _, stderr, code := run(t, "predict", "--threshold="+threshold, "-"); code != 2 || !strings.Contains(stderr, "from 0 to 1") {
			t.Errorf("%s: exit %d, stderr %q", threshold, code, stderr)
		}
	}
}

func TestPredictStopsWhenItCannotWrite(t *testing.T) {
	text, _ := numberedPlaces(50_000)
	output, writer := io.Pipe()
	go func() {
		_, _ = io.CopyN(io.Discard, output, 1000)
		output.CloseWithError(errors.New("disk full"))
	}()
	var stderr strings.Builder
	code := cli.Run(t.Context(), []string{"predict", "-"}, cli.Streams{In: strings.NewReader(text), Out: writer, Err: &stderr})
	if code != 1 || stderr.String() != "pgtags: disk full\n" {
		t.Errorf("exit %d, stderr %q", code, stderr.String())
	}
}

func TestPredictReplacesAnEarlierPrediction(t *testing.T) {
	if stdout, _, code := run(t, "predict", "--threshold", "1", writePlaces(t, "Predicted,name\n{Old},Luna\n")); code != 0 || stdout != "name,predicted\nLuna,{}\n" {
		t.Errorf("exit %d, stdout %q", code, stdout)
	}
}

func TestPredictKeepsFormulasAsText(t *testing.T) {
	path := writePlaces(t, `{"name":"=1+1","phone":"+39 06 123","@SUM(A1)":-1}`)
	stdout, stderr, _ := run(t, "predict", "--threshold", "1", path)
	if stdout != "name,phone,'@SUM(A1),predicted\n'=1+1,+39 06 123,-1,{}\n" || !strings.Contains(stderr, "before 2 cells") {
		t.Errorf("stdout %q, stderr %q", stdout, stderr)
	}
	stdout, stderr, _ = run(t, "predict", "--threshold", "1", "--verbatim", path)
	if stdout != "name,phone,@SUM(A1),predicted\n=1+1,+39 06 123,-1,{}\n" || strings.Contains(stderr, "apostrophe") {
		t.Errorf("stdout %q, stderr %q", stdout, stderr)
	}
}
