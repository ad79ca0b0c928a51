package experiment

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"github.com/pgtags/pgtags/model/eval"
)

const resultSuffix = ".run.json"

// Result is one finished run, scored on the test part.
type Result struct {
	Architecture string           `json:"architecture"`
	Seed         uint64           `json:"seed"`
	Data         Data             `json:"data"`
	Settings     Settings         `json:"settings"`
	Epochs       int              `json:"epochs"`  // that it trained for
	Seconds      float64          `json:"seconds"` // of training, by the clock
	Evaluation   *eval.Evaluation `json:"evaluation"`
	Tags         []eval.TagScores `json:"tags"` // at 0.5
}

// Settings change how an architecture is trained. 0 is its own default.
type Settings struct {
	Epochs    int `json:"epochs"`
	BatchSize int `json:"batch_size"`
}

// Data identifies the splits. Only runs on equal Data compare.
type Data struct {
	Train  int    `json:"train"`
	Dev    int    `json:"dev"`
	Test   int    `json:"test"`
	Digest string `json:"digest"`
}

func (s *Splits) identify() Data {
	digest := sha256.New()
	for _, examples := range s {
		for _, e := range examples {
			p := &e.Place
			fmt.Fprintf(digest, "%q %q %v %v %v %d %q %q\n", p.Name, p.Hours, p.Lat, p.Lon, p.HasPosition, p.Culture, e.Tags, e.Unlabelled)
			if p.Culture == 0 {
				fmt.Fprint(digest, p.CultureText)
			}
		}
	}
	return Data{Train: len(s[Train]), Dev: len(s[Dev]), Test: len(s[Test]), Digest: fmt.Sprintf("%.8x", digest.Sum(nil))}
}

func (r *Result) name() string { return fmt.Sprintf("%s.%d", r.Architecture, r.Seed) }

func (r *Result) save(dir string) error {
	contents, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return maybe.WriteFile(filepath.Join(dir, r.name()+resultSuffix), contents, 0o666)
}

// ReadResults returns the finished runs in a directory.
func ReadResults(dir string) ([]Result, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var results []Result
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), resultSuffix) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		contents, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var r Result
		if json.Unmarshal(contents, &r) != nil || r.Evaluation == nil || r.Evaluation.Unseen == nil || r.name()+resultSuffix != entry.Name() {
			return nil, fmt.Errorf("%s is damaged or was renamed; delete it to repeat that run", path)
		}
		if err := r.checkComparable(results); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		results = append(results, r)
	}
	return results, nil
}

func (r *Result) checkComparable(others []Result) error {
	for _, other := range others {
		if other.Data != r.Data {
			return fmt.Errorf("run %s was on other places or another split (%d / %d / %d rows); give each data set its own directory",
				other.name(), other.Data.Train, other.Data.Dev, other.Data.Test)
		}
		if other.Architecture == r.Architecture && other.Settings != r.Settings {
			return fmt.Errorf("run %s had other settings (epochs %d, batch size %d, where 0 is the default); use those, or another directory",
				other.name(), other.Settings.Epochs, other.Settings.BatchSize)
		}
	}
	return nil
}
