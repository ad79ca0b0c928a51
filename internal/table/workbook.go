package table

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/xuri/excelize/v2"
)

// maxWorkbookBytes limits a workbook, unpacked. A sheet of a million places takes about half of it.
const maxWorkbookBytes = 1 << 30

// openWorkbook reads the first visible sheet that has places. It converts the sheet to CSV, so that the same code
// finds its titles and footers.
func (o *opener) openWorkbook(whole file, archive *zip.Reader) (_ source, _ []string, err error) {
	defer reportDamage(&err)
	limit, size := uint64(min(maxWorkbookBytes, max(freeUnpackedBytes, 2*maxPackingRatio*whole.Size()))), uint64(0)
	for _, member := range archive.File {
		size += min(member.UncompressedSize64, limit+1)
		if size > limit {
			return nil, nil, fmt.Errorf("the workbook unpacks to over %d MiB or %d times its size, which is the limit: save it as CSV",
				maxWorkbookBytes>>20, 2*maxPackingRatio)
		}
	}
	// With its own limit on XML, the library would keep the shared strings in a file, and be many times slower.
	book, err := excelize.OpenReader(io.NewSectionReader(whole, 0, whole.Size()),
		excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return nil, nil, fmt.Errorf("this is no workbook of Excel, or a damaged one: %w", err)
	}
	var sheets []*textSource
	var names, header []string
	var firstErr error
	var reading sync.Mutex
	for _, name := range slices.DeleteFunc(book.GetSheetList(), func(name string) bool {
		visible, _ := book.GetSheetVisible(name) // it is in the list
		return !visible
	}) {
		rows := &textSource{textBuffer: newTextBuffer(o.ctx, &sheetText{book: book, reading: &reading, name: name}, nil), ragged: true}
		own, err := rows.readPlaceHeader(o.Names)
		if err == nil {
			_, err = FindColumns(own, o.Names)
		}
		if err != nil || len(sheets) > 0 {
			rows.close()
		} else {
			header = own
		}
		firstErr = cmp.Or(firstErr, err)
		if err == nil {
			sheets, names = append(sheets, rows), append(names, name)
		}
	}
	if len(sheets) == 0 {
		return nil, nil, cmp.Or(firstErr, errors.New("this is no workbook of Excel, or it has no sheets"))
	}
	if len(sheets) > 1 {
		sheets[0].remark = fmt.Sprintf("read only the sheet %q, not %q: save those as files of their own", names[0], names[1:])
	}
	return sheets[0], header, nil
}

// reportDamage turns a panic into an error: the library trusts some of the indexes in a file.
func reportDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the workbook is damaged: %v", cause)
	}
}

// sheetText is a sheet as CSV.
type sheetText struct {
	book       *excelize.File
	reading    *sync.Mutex // guards book, since each sheet is read ahead on a goroutine
	name       string
	shown, raw *excelize.Rows
	text       []byte
}

func (s *sheetText) Read(buffer []byte) (n int, err error) {
	defer reportDamage(&err)
	s.reading.Lock()
	defer s.reading.Unlock()
	if len(s.text) == 0 {
		if err := s.readRow(); err != nil {
			return 0, err
		}
	}
	n = copy(buffer, s.text)
	s.text = s.text[n:]
	return n, nil
}

func (s *sheetText) readRow() (err error) {
	if s.shown == nil {
		if s.shown, err = s.book.Rows(s.name); err != nil {
			return err
		}
		if s.raw, err = s.book.Rows(s.name); err != nil {
			return err
		}
	}
	if !s.shown.Next() || !s.raw.Next() {
		return cmp.Or(s.shown.Error(), io.EOF)
	}
	shown, shownErr := s.shown.Columns()
	raw, rawErr := s.raw.Columns(excelize.Options{RawCellValue: true})
	for i, cell := range shown {
		if i < len(raw) {
			cell = unrounded(cell, raw[i])
		}
		s.text = append(AppendField(s.text, cell), ',')
		if len(s.text) > maxRowBytes { // cells can share one long string
			return fmt.Errorf("the row is over the limit of %d MiB", maxRowBytes>>20)
		}
	}
	s.text = append(s.text[:max(len(s.text)-1, 0)], '\n')
	return cmp.Or(shownErr, rawErr)
}

// unrounded gives a cell as it is shown, which keeps dates and leading zeros. For a number that is shown rounded,
// it gives all the digits.
func unrounded(shown, raw string) string {
	if shown == raw {
		return shown
	}
	exact, rawErr := strconv.ParseFloat(raw, 64)
	_, shownErr := strconv.ParseFloat(strings.ReplaceAll(strings.Trim(shown, " ()°"), ",", ""), 64)
	if same, err := strconv.ParseFloat(shown, 64); rawErr != nil || shownErr != nil || err == nil && same == exact {
		return shown
	}
	return strconv.FormatFloat(exact, 'f', -1, 64)
}
