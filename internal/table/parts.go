package table

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

// A part is one of several files that make a table.
type part struct {
	open func() (*Reader, error)
	size int64
	once bool // a pipe, which cannot be opened again
	held *Reader
}

// partsReader reads each file by its own header, and puts the fields under the columns of all.
// It holds one file open at a time.
type partsReader struct {
	waiting []part
	current *Reader
	indexes []int // of current's fields in the joined header
	fields  []string

	joined       *Columns
	progress     *progress
	done, size   int64 // of the files before current, and of current
	onlyExamples bool
	finished     []string // notes of the files before current
}

// openParts looks at every header first, so that a bad file stops the command before it starts.
func openParts(name string, parts []part) (*Reader, error) {
	if len(parts) == 1 {
		return parts[0].open()
	}
	s := &partsReader{waiting: parts, joined: &Columns{}, progress: &progress{}}
	for c := range s.joined.fields {
		s.joined.fields[c].index = Absent
	}
	for i := range parts {
		rows, err := parts[i].open()
		if err != nil {
			s.close()
			return nil, err
		}
		s.join(rows.columns)
		s.progress.total += parts[i].size
		if parts[i].once {
			parts[i].held = rows
		} else {
			rows.Close()
		}
	}
	s.fields = make([]string, len(s.joined.header))
	return &Reader{name: name, parts: s, columns: s.joined, progress: s.progress}, nil
}

// join adds a file's columns to those of all, and returns where they are. "latitude" goes under an earlier file's "lat".
func (s *partsReader) join(own *Columns) (indexes []int) {
	all := s.joined
	indexes = slices.Repeat([]int{Absent}, len(own.header))
	taken := map[int]bool{}
	for c := range columnCount {
		if index := all.fields[c].index; own.Whole(c) && all.Whole(c) && !taken[index] {
			indexes[own.fields[c].index], taken[index] = index, true
		}
	}
	free := map[string][]int{}
	for i, name := range all.header {
		if !taken[i] {
			free[name] = append(free[name], i)
		}
	}
	for i, name := range own.header {
		switch same := free[name]; {
		case indexes[i] != Absent:
		case len(same) > 0:
			indexes[i], free[name] = same[0], same[1:]
		default:
			indexes[i], all.header = len(all.header), append(all.header, name)
		}
	}
	for c, from := range own.fields {
		if all.fields[c].index == Absent && from.index != Absent {
			all.fields[c].index, all.fields[c].path = indexes[from.index], from.path
		}
		if from.err != nil {
			all.fields[c].err = from.err
		}
	}
	return indexes
}

// nextRow gives r the values of the next row of any file.
func (s *partsReader) nextRow(r *Reader) (Row, error) {
	for {
		if err := s.start(); err != nil {
			return Row{}, err
		}
		s.current.Cultures = r.Cultures
		row, err := s.current.Next()
		if errors.Is(err, io.EOF) {
			s.finished, s.done = append(s.finished, s.current.Notes()...), s.done+s.size
			s.current.Close()
			s.current = nil
			continue
		}
		if err != nil {
			return Row{}, err
		}
		if done, total := s.current.Progress(); total > 0 {
			s.progress.done.Store(s.done + int64(float64(done)/float64(total)*float64(s.size)))
		}
		clear(s.fields)
		for i, field := range row.Fields {
			s.fields[s.indexes[i]] = field
		}
		row.Fields, r.fields, r.values = s.fields, s.fields, s.current.values
		return row, nil
	}
}

// start opens the next file, unless one is open.
func (s *partsReader) start() (err error) {
	if s.current != nil {
		return nil
	}
	if len(s.waiting) == 0 {
		return io.EOF
	}
	next := s.waiting[0]
	s.waiting, s.current, s.size = s.waiting[1:], next.held, next.size
	if next.held == nil {
		if s.current, err = next.open(); err != nil {
			return err
		}
	}
	s.indexes = s.join(s.current.columns)
	if len(s.joined.header) > len(s.fields) {
		return s.current.rowError(errChanged)
	}
	if s.onlyExamples {
		s.current.readOnlyExamples()
	}
	return nil
}

func (s *partsReader) where() Location {
	if s.current == nil {
		return Location{}
	}
	location := s.current.Where()
	location.File = cmp.Or(location.File, s.current.name)
	return location
}

func (s *partsReader) notes() []string {
	if s.current == nil {
		return s.finished
	}
	return slices.Concat(s.finished, s.current.Notes())
}

func (s *partsReader) close() {
	if s.current != nil {
		s.current.Close()
	}
	for _, waiting := range s.waiting {
		if waiting.held != nil {
			waiting.held.Close()
		}
	}
}
