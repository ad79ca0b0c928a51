package main

import (
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// heldOut follows from row counts, by the rule in bench/README.md. A list
// chosen by its scores would prove nothing.
var heldOut = []string{"AE", "AU", "BO", "CH", "GR", "IL", "IN", "MA", "MX", "TH", "TW", "UA"}

// The data's files all begin with these columns, but call the culture "country".
var columns = []string{"name", "hours", "lat", "lon", "culture", "tags", "unlabelled", "source"}

const latColumn, cultureColumn = 2, 4

// A part is the first rows of one of the data's files.
type part struct {
	file string
	rows int // 0 is all
}

// extract writes one file from the parts' rows, of either the countries that are held out or the others.
// Brands belong to the vocabulary, so those of every country count among the others.
func (o *options) extract(path string, ofHeldOut bool, parts ...part) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	records := [][]string{columns}
	for _, p := range parts {
		more, err := o.read(p, ofHeldOut)
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", p.file, err), file.Close())
		}
		records = append(records, more...)
	}
	return errors.Join(csv.NewWriter(file).WriteAll(records), file.Close())
}

func (o *options) read(p part, ofHeldOut bool) ([][]string, error) {
	file, err := os.Open(filepath.Join(o.Data, p.file+".csv.gz"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(text)
	if _, err := reader.Read(); err != nil {
		return nil, err
	}
	var records [][]string
	for p.rows == 0 || len(records) < p.rows {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if record[latColumn] != "" {
			if slices.Contains(heldOut, record[cultureColumn]) != ofHeldOut {
				continue
			}
			record[cultureColumn] = "" // the position says it
		}
		records = append(records, record[:len(columns)])
	}
	return records, nil
}
