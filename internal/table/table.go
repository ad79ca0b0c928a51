// Package table reads places, a row at a time, from a file of any format ([Open]), several
// files ([Options.OpenPaths]), a Postgres query ([Query]) or elsewhere ([FromRows]). All find their columns by
// name, read values by the same rules, and report a bad row by location and cause.
//
// Every format is first made into rows of text, in which a missing value is
// empty, a nested one JSON and a binary one hexadecimal.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pgtags/pgtags/internal/table/jsonvalue"
	"github.com/pgtags/pgtags/vectorize"
)

// A source yields rows of text with as many fields as its header.
type source interface {
	// next returns io.EOF after the last row. It may reuse the slice.
	next() ([]string, error)
	// where locates the row that next last read or failed on.
	where() Location
	close()
}

// Location says where a row is: on a line, or by a unit such as "row" or "node" and its number, or both.
type Location struct {
	File   string // if the table has several
	Line   int
	Unit   string
	Number int64
}

func (l Location) String() string {
	switch {
	case l.File != "":
		return l.File + ", " + Location{Line: l.Line, Unit: l.Unit, Number: l.Number}.String()
	case l.Unit == "":
		return fmt.Sprintf("line %d", l.Line)
	case l.Line == 0:
		return fmt.Sprintf("%s %d", l.Unit, l.Number)
	}
	return fmt.Sprintf("line %d, %s %d", l.Line, l.Unit, l.Number)
}

// Reader streams the rows of one table. It is not safe for concurrent use.
// Its strings share memory with their neighbours: clone those that you keep.
type Reader struct {
	// Cultures, if set, resolves each place's culture, so that an unknown one is reported with its row.
	Cultures *vectorize.OwnCultures

	name     string
	source   *sampledSource // nil if there are parts
	parts    *partsReader
	text     *textSource  // the source, if it is CSV
	query    *querySource // the source, if it is a query
	columns  *Columns
	progress *progress
	cleanUps []func()
	pairNote string

	// usesSynonyms marks the columns that are read from a synonym in the rows where they are empty.
	usesSynonyms [columnCount]bool
	passedOver   [columnCount]passedOver
	nameSeen     bool
	sums         coordinateSums
	// mayMeetPostGIS says that a PostGIS column may yet turn up: the types are unknown, and the first rows showed none.
	mayMeetPostGIS bool

	fields     []string            // of the last row
	values     [columnCount]string // likewise
	pathFound  [columnCount]bool
	pathMissed [columnCount]bool

	tagLists, groupLists, verdictLists listCache
	unlabelled                         int
}

// Row is one place, and the fields that it came from.
type Row struct {
	Place    vectorize.Place
	Lat, Lon float64  // NaN if missing; unlike Place, they keep one without the other
	Fields   []string // in the order of the header; valid until the next row is read
}

func newReader(name string, rows source, header []string, names Names) (*Reader, error) {
	sampled := &sampledSource{source: rows}
	columns, err := FindColumns(header, sampled.withDisplayName(header, names))
	var pairNote string
	if err == nil {
		sampled.findPosition(columns)
		sampled.preferTaxonomy(columns)
		pairNote, err = sampled.findPair(columns)
	}
	if err != nil {
		rows.close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r := &Reader{name: name, source: sampled, columns: columns, progress: &progress{}, pairNote: pairNote}
	r.text, _ = rows.(*textSource)
	// In JSON, one row with a stray key "name" must not hide the "title" of all the others. In other formats,
	// a column of titles beside the names means something else, and so do categories beside tags.
	_, isJSON := rows.(*jsonSource)
	r.usesSynonyms = [columnCount]bool{Name: isJSON, Hours: true, Lat: true, Lon: true, Geometry: true}
	r.tagLists.leaves = columns.has(Tags) && headerKey(header[columns.fields[Tags].index]) == foursquareLabels
	return r, nil
}

// Name is what messages call the table.
func (r *Reader) Name() string { return r.name }

// Header returns the names of the columns as they were written.
func (r *Reader) Header() []string { return r.columns.header }

// Columns says which fields the reader takes its values from.
func (r *Reader) Columns() *Columns { return r.columns }

// ColumnIndex finds any column in the header, as IndexOf does.
func (r *Reader) ColumnIndex(name string) int { return IndexOf(r.Header(), name) }

// MissingInputs lists those of hours, lat and lon that the table has no column for.
func (r *Reader) MissingInputs() []string {
	var missing []string
	for _, c := range []Column{Hours, Lat, Lon} {
		if !r.columns.has(c) && (c == Hours || !r.columns.has(Geometry)) {
			missing = append(missing, c.String())
		}
	}
	return missing
}

// Where locates the last row.
func (r *Reader) Where() Location {
	if r.parts != nil {
		return r.parts.where()
	}
	return r.source.where()
}

// Fields returns those of the last row, as Row has them.
func (r *Reader) Fields() []string { return r.fields }

// Value returns a column's text in the last row.
func (r *Reader) Value(c Column) string { return r.values[c] }

// Progress says how much of a file has been read, of a total that is 0 if unknown.
// Any goroutine may call it.
func (r *Reader) Progress() (done, total int64) {
	return r.progress.done.Load(), r.progress.total
}

// Close stops reading. It does not close the io.Reader given to Open.
func (r *Reader) Close() {
	if r.parts != nil {
		r.parts.close()
	} else {
		r.source.close()
	}
	for _, cleanUp := range r.cleanUps {
		cleanUp()
	}
}

// Next returns the next row, or io.EOF after the last.
func (r *Reader) Next() (Row, error) {
	if r.parts != nil {
		return r.parts.nextRow(r)
	}
	for {
		fields, err := r.source.next()
		if errors.Is(err, io.EOF) {
			return Row{}, r.endError()
		}
		if err != nil {
			return Row{}, fmt.Errorf("%s, %s: %w", r.name, r.Where(), err)
		}
		if err := r.pickValues(fields); err != nil {
			return Row{}, r.rowError(err)
		}
		if r.query != nil && r.query.transforms {
			fields, r.values[Geometry] = fields[:len(fields)-1], cmp.Or(fields[len(fields)-1], r.values[Geometry])
		}
		row := Row{Fields: fields}
		err = r.readPlace(&row)
		if r.text != nil && r.sums.isTotal(&row) {
			r.text.skipped.add(r.Where().Line, fields[0])
			continue
		}
		err = cmp.Or(err, r.checkFirstName())
		if err != nil {
			return Row{}, r.rowError(err)
		}
		r.notePassedOver(Name)
		return row, nil
	}
}

func (r *Reader) checkFirstName() error {
	if r.nameSeen || r.values[Name] == "" {
		return nil
	}
	r.nameSeen = true
	return checkName(r.Header()[r.columns.fields[Name].index], r.values[Name])
}

func (r *Reader) pickValues(fields []string) error {
	r.fields = fields
	for c := range columnCount {
		from := &r.columns.fields[c]
		if r.usesSynonyms[c] && len(from.synonyms) > 0 && !isFilled(fields[from.index]) {
			from = cmp.Or(from.filledSynonym(fields), from)
		}
		if from.index == Absent || fields[from.index] == "" {
			r.values[c] = ""
			continue
		}
		text := fields[from.index]
		if from.path != "" && (from.given || text[0] == '{') {
			if !jsonvalue.Valid(text) {
				return fmt.Errorf("%s %s is not JSON", r.Header()[from.index], excerpt(text))
			}
			part := gjson.Get(text, from.path)
			r.pathFound[c], r.pathMissed[c] = r.pathFound[c] || part.Exists(), r.pathMissed[c] || !part.Exists()
			text = jsonvalue.Text(part.Raw)
		}
		r.values[c] = text
	}
	return nil
}

// endError is io.EOF, unless a path into JSON led nowhere in any row.
func (r *Reader) endError() error {
	for c, from := range r.columns.fields {
		if from.path != "" && r.pathMissed[c] && !r.pathFound[c] {
			return fmt.Errorf("%s: no row has %s in its column %s", r.name, excerpt(from.path), excerpt(r.Header()[from.index]))
		}
	}
	return io.EOF
}

func (r *Reader) readPlace(row *Row) error {
	degrees := [2]float64{math.NaN(), math.NaN()}
	var known [2]*float64
	for i, c := range [...]Column{Lat, Lon} {
		value, found, err := ParseCoordinate(c, r.values[c])
		if err != nil {
			return err
		}
		if found {
			degrees[i], known[i] = value, &degrees[i]
		}
	}
	if !vectorize.IsPosition(known[0], known[1]) {
		lat, lon, found, err := r.readGeometry()
		if err != nil {
			return err
		}
		if found {
			degrees, known = [2]float64{lat, lon}, [2]*float64{&degrees[0], &degrees[1]}
		}
	}
	var err error
	row.Lat, row.Lon = degrees[0], degrees[1]
	row.Place, err = vectorize.NewPlace(r.values[Name], r.values[Hours], known[0], known[1], r.values[Culture])
	if err == nil && r.Cultures != nil {
		return r.Cultures.Resolve(&row.Place)
	}
	return err
}

func (r *Reader) rowError(err error) error {
	if input, ok := errors.AsType[*vectorize.InputError](err); ok {
		err = fmt.Errorf("%w. %s", err, input.Hint)
	}
	return fmt.Errorf("%s, %s%s: %w", r.name, r.Where(), r.identity(), err)
}

// identity names the last row of a query, which its number would not find again.
func (r *Reader) identity() string {
	if r.query == nil {
		return ""
	}
	var parts []string
	for _, i := range []int{r.ColumnIndex("id"), r.columns.fields[Name].index} {
		if i != Absent && r.fields[i] != "" {
			parts = append(parts, r.Header()[i]+" "+excerpt(r.fields[i]))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// excerpt quotes the start of a value for a message.
func excerpt(text string) string {
	const length = 60
	if len(text) > length {
		text = strings.ToValidUTF8(text[:length], "") + "…"
	}
	return fmt.Sprintf("%q", text)
}
