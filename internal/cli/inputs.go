package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/pgtags/pgtags/internal/backfill"
	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	standardInput = "-"
	placesHelp    = "Places as CSV, TSV, Excel, JSON, GeoJSON, Parquet or .osm.pbf, or a folder or zip file of them; - is standard input."
	tableHelp     = "Read the places from this table instead: without its guesses, and with the tags that people rejected."
)

type columnFlag struct {
	Column table.Names `placeholder:"OURS=YOURS" mapsep:"none" help:"What your places call a column, as in name=Firma or lat=location.lat. May be repeated."`
}

// fileFlags say how to read files of places.
type fileFlags struct {
	columnFlag
	Encoding textEncoding `placeholder:"NAME" help:"The encoding of files that are not in UTF-8, such as windows-1252 or shift_jis."`
}

func (f *fileFlags) options() table.Options {
	return table.Options{Names: f.Column, Encoding: f.Encoding.Encoding}
}

// A textEncoding is nil for UTF-8.
type textEncoding struct {
	encoding.Encoding
	name string
}

// UnmarshalText is called by kong.
func (e *textEncoding) UnmarshalText(name []byte) error {
	found, err := htmlindex.Get(string(name))
	if err != nil {
		return fmt.Errorf("%q is not an encoding, such as windows-1252, windows-1251, iso-8859-2, shift_jis, gbk, big5 or euc-kr", name)
	}
	if found != unicode.UTF8 {
		e.Encoding, e.name = found, string(name)
	}
	return nil
}

// sourceFlags name a file, a query or a table of places.
type sourceFlags struct {
	Data     []string `placeholder:"FILE" sep:"none" help:"${places} May be repeated."`
	Query    string   `placeholder:"SQL" help:"Read the places from this query instead."`
	Table    string   `placeholder:"NAME" help:"${table}"`
	Upstream string   `placeholder:"URL" help:"The database for --query, --table and stored models. PG* variables and .pgpass fill in the rest."`
	junctionFlags
	fileFlags
}

func (f *sourceFlags) readsStandardInput() bool { return slices.Contains(f.Data, standardInput) }

func (f *sourceFlags) readsDatabase() bool { return f.Query != "" || f.Table != "" }

func (f *sourceFlags) given() bool { return len(f.Data) > 0 || f.readsDatabase() }

// Validate is called by kong.
func (f *sourceFlags) Validate() error {
	if (len(f.Data) > 0) == f.readsDatabase() || f.Query != "" && f.Table != "" {
		return errors.New("give either --data FILE or --query SQL or --table NAME")
	}
	if f.Table == "" && f.junctionFlags != (junctionFlags{}) {
		return errors.New("--junction and --categories need --table")
	}
	return nil
}

// dataFlags name the labelled places of train and evaluate.
type dataFlags struct {
	sourceFlags
	Dev string `placeholder:"FILE" help:"Other labelled places, on which the threshold is chosen."`
}

// Validate is called by kong.
func (f *dataFlags) Validate() error {
	if f.readsStandardInput() && f.Dev == standardInput {
		return errors.New("--data and --dev cannot both be standard input")
	}
	return f.sourceFlags.Validate()
}

// inputs opens the tables of one command, and reports on standard error what it leaves out.
type inputs struct {
	streams Streams
	meter   *meter
	options table.Options
	// cultures are those of the model that will score the places, if there is just one.
	cultures *vectorize.OwnCultures
	// parents has each tag's parents, if --table has a table of categories.
	parents map[string][]string
	// onlyLabels says that places without tags are of no use.
	onlyLabels bool
	closers    []func()
}

func newInputs(streams Streams) *inputs {
	return &inputs{streams: streams, meter: newMeter(streams.Err)}
}

func (in *inputs) close() {
	for _, closer := range slices.Backward(in.closers) {
		closer()
	}
	in.meter.clear()
}

// open opens --data, --query or --table.
func (in *inputs) open(ctx context.Context, flags *sourceFlags) (*table.Reader, error) {
	in.options = flags.options()
	if len(flags.Data) > 0 {
		return in.openFile(ctx, flags.Data...)
	}
	config, err := parseUpstream(flags.Upstream)
	if err != nil {
		return nil, err
	}
	if flags.Table == "" {
		return in.track(table.Query(ctx, &config.Config, flags.Query, flags.Column))
	}
	labels, err := backfill.FindLabels(ctx, config, flags.source(flags.Table, flags.Column))
	if err != nil {
		return nil, err
	}
	in.parents = labels.Parents
	if !in.onlyLabels {
		labels.Query = labels.AllPlaces
	}
	return in.track(table.NamedQuery(ctx, &config.Config, "table "+flags.Table, labels.Query, nil))
}

// openFile opens files and folders as one table.
func (in *inputs) openFile(ctx context.Context, paths ...string) (*table.Reader, error) {
	switch {
	case !slices.Contains(paths, standardInput):
		return in.track(in.options.OpenPaths(ctx, paths))
	case len(paths) > 1:
		return nil, errors.New("standard input cannot be read together with files")
	}
	return in.track(in.options.Open(ctx, "standard input", in.streams.In))
}

// track takes the results of opening a table. It warns of missing columns, and closes the table with in.
func (in *inputs) track(rows *table.Reader, err error) (*table.Reader, error) {
	if err != nil {
		return nil, err
	}
	in.closeLater(rows)
	rows.Cultures = in.cultures
	warnOfMissingInputs(in.meter, rows.Name(), rows.MissingInputs())
	return rows, nil
}

func (in *inputs) closeLater(rows *table.Reader) {
	in.closers = append(in.closers, func() {
		rows.Close()
		for _, note := range rows.Notes() {
			in.meter.printf("pgtags: warning: %s\n", note)
		}
	})
}

// openLabels is like open, but leaves the tags that pgtags itself guessed out of a query too.
func (in *inputs) openLabels(ctx context.Context, flags *dataFlags) (*table.Reader, error) {
	source := flags.sourceFlags
	in.onlyLabels = true
	if source.Query == "" {
		return in.open(ctx, &source)
	}
	config, err := parseUpstream(source.Upstream)
	if err != nil {
		return nil, err
	}
	source.Query, err = backfill.WithoutGuesses(ctx, config, source.Query, func(warning string) { in.meter.printf("pgtags: warning: %s\n", warning) })
	if err != nil {
		return nil, err
	}
	return in.open(ctx, &source)
}

// labelled opens --data, --query or --table, and --dev. Without --dev, dev is nil.
func (in *inputs) labelled(ctx context.Context, flags *dataFlags) (data, dev model.Examples, err error) {
	in.options = flags.options()
	if flags.Dev != "" {
		if dev, err = in.fileExamples(ctx, flags.Dev); err != nil {
			return nil, nil, err
		}
	}
	rows, err := in.openLabels(ctx, flags)
	if err != nil {
		return nil, nil, err
	}
	data, err = in.examples(rows)
	return data, dev, err
}

func (in *inputs) fileExamples(ctx context.Context, path string) (model.Examples, error) {
	rows, err := in.openFile(ctx, path)
	if err != nil {
		return nil, err
	}
	return in.examples(rows)
}

// vocabulary opens a file of names and their tags, or gives nil for no file. The names
// have no position, so their country serves as their culture.
func (in *inputs) vocabulary(ctx context.Context, path string) (model.Examples, error) {
	if path == "" {
		return nil, nil
	}
	options := table.Options{Encoding: in.options.Encoding}
	rows, err := options.OpenPaths(ctx, []string{path})
	if err == nil && rows.ColumnIndex("country") != table.Absent {
		rows.Close()
		options.Names = table.Names{table.Culture.String(): "country"}
		rows, err = options.OpenPaths(ctx, []string{path})
	}
	if err != nil {
		return nil, err
	}
	in.closeLater(rows)
	return in.examples(rows)
}

func (in *inputs) examples(rows *table.Reader) (model.Examples, error) {
	examples, err := rows.Examples()
	if err != nil {
		return nil, err
	}
	const rowsPerUpdate = 4096
	name := rows.Name()
	return func(yield func(model.Example, error) bool) {
		count, named, tagged := 0, false, false
		for example, err := range examples {
			if !yield(example, err) || err != nil {
				return
			}
			named, tagged = named || !example.Place.Blank(), tagged || len(example.Tags) > 0
			count++
			if count%rowsPerUpdate == 0 {
				in.meter.showReading(rows, "reading "+name, count)
			}
		}
		in.meter.clear()
		switch left := rows.RowsWithoutTags(); {
		case count == 0:
			yield(model.Example{}, fmt.Errorf("%s has no rows with tags", name))
		case !named:
			yield(model.Example{}, fmt.Errorf("%s has no rows with both a name and tags", name))
		case !tagged:
			yield(model.Example{}, fmt.Errorf("every list of tags in %s is empty", name))
		case left > 0:
			in.meter.printf("pgtags: warning: left out %s of %s whose tags are NULL or an empty cell\n", countOf(left, "row"), name)
		}
	}, nil
}
