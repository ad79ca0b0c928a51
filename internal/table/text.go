package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxRowBytes = 4 << 20
	// headerLines is how far down the header may be.
	headerLines = 50
	separators  = ",\t;|"
)

var (
	errNotText  = errors.New("this is not UTF-8 text: pass its encoding, as in --encoding windows-1252 or shift_jis, or save the file in UTF-8")
	errNoHeader = errors.New("there is no header")
)

// textSource reads CSV and its kin.
type textSource struct {
	*textBuffer
	line int

	dialect
	header       []string // as it is written
	width, named int      // fields in the header, and up to its last name
	spaced       bool     // a space follows each separator
	ragged       bool     // a row ends at its last value, as in a workbook
	fields       []string
	remark       string

	footerState
	skipped        skippedRows
	titles, footer [][]string
}

func (s *textSource) where() Location { return Location{Line: s.line} }

func (s *textSource) remarkOnRows() string { return s.remark }

func (s *textSource) readPlaceHeader(names Names) ([]string, error) {
	if err := s.fill(); err != nil {
		return nil, err
	}
	header, err := s.readHeader("name,hours,lat,lon", func(header []string) int { return countKnown(header, names) })
	if errors.Is(err, errNoHeader) {
		err = fmt.Errorf("%w. If the columns have other names, pass --column name=NAME", err)
	}
	return header, err
}

// readHeader takes the line and the separator that give the most known columns,
// which passes over titles and notes above the table.
func (s *textSource) readHeader(example string, countKnown func(header []string) int) ([]string, error) {
	var header []string
	best, headerStart, headerEnd := 0, 0, 0
	for start, line := 0, 0; start < len(s.text) && line < headerLines; line++ {
		for _, separator := range []byte(separators) {
			fields, length, err := dialect{separator: separator}.splitRow(nil, s.text[start:], true)
			if known := countKnown(fields); err == nil && known > best {
				header, best, headerStart, headerEnd, s.separator = fields, known, start, start+length, separator
			}
		}
		length := strings.IndexAny(s.text[start:], "\r\n")
		if length < 0 {
			break
		}
		start += length + 1
	}
	switch {
	case header == nil:
		return nil, s.noHeaderError(example)
	case headerEnd == len(s.text) && s.ended == nil:
		return nil, fmt.Errorf("the header does not end in the first %d KiB", chunkBytes>>10)
	case !utf8.ValidString(strings.Join(header, ",")):
		return nil, errNotText
	}
	s.marked = slices.Contains(header, PredictedColumn)
	if s.marked {
		header, _, _ = s.splitRow(nil, s.text[headerStart:], true) // it split before
	}
	s.keepTitles(s.text[:headerStart])
	s.skip(headerEnd)
	s.header = slices.Clone(header)
	s.width, s.named = len(header), len(header)
	for strings.TrimSpace(header[s.named-1]) == "" {
		s.named--
	}
	s.spaced = s.named > 1 && !slices.ContainsFunc(header[1:s.named], func(name string) bool { return !strings.HasPrefix(name, " ") })
	s.tidy(header)
	return header, nil
}

func (s *textSource) noHeaderError(example string) error {
	first := strings.TrimSpace(s.text)
	if end := strings.IndexAny(first, "\r\n"); end >= 0 {
		first = first[:end]
	}
	switch {
	case first == "":
		return errors.New("the file is empty")
	case !utf8.ValidString(first) || strings.Contains(first, "\x00"):
		return errNotText
	}
	const longestHeader = 4000
	return fmt.Errorf("%w such as %s; the file starts with %.*q", errNoHeader, example, longestHeader, first)
}

func (s *textSource) next() ([]string, error) {
	for {
		s.line = s.nextLine
		if err := s.readRow(); err != nil {
			return nil, err
		}
		if s.skipsRow() {
			continue
		}
		if len(s.fields) > s.width && s.ragged {
			return nil, fmt.Errorf("column %d has a value, but no name in the header", len(s.fields))
		}
		if len(s.fields) > s.width {
			return nil, fmt.Errorf("%d fields, but the header has %d: put quotes around a value that contains %q",
				len(s.fields), s.width, s.separator)
		}
		if len(s.fields) < s.named && !s.ragged {
			return nil, fmt.Errorf("the row has only %d of the header's %d fields", len(s.fields), s.named)
		}
		for len(s.fields) < s.width {
			s.fields = append(s.fields, "")
		}
		s.tidy(s.fields)
		return s.fields, nil
	}
}

func (s *textSource) tidy(fields []string) {
	for i := 1; s.spaced && i < len(fields); i++ {
		fields[i] = strings.TrimPrefix(fields[i], " ")
	}
}

func (s *textSource) readRow() error {
	for {
		if s.text == "" && s.final() {
			return io.EOF
		}
		fields, length, err := s.splitRow(s.fields[:0], s.text, s.final())
		incomplete := errors.Is(err, errIncomplete)
		switch {
		case length > maxRowBytes || incomplete && len(s.text) > maxRowBytes:
			return fmt.Errorf("the row is over the limit of %d MiB: a quote may not be closed", maxRowBytes>>20)
		case incomplete:
			if err := s.readMore(); err != nil {
				return err
			}
		case err != nil:
			return err
		case !utf8.ValidString(s.text[:length]):
			return errNotText
		case s.decoded && strings.ContainsRune(s.text[:length], utf8.RuneError):
			return errors.New("this is not text in the encoding that --encoding gives")
		default:
			s.fields = fields
			s.skip(length)
			return nil
		}
	}
}
