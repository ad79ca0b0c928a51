package review

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Ask puts each unjudged row to a person, until the last, a q or the end of in.
// It calls save after every verdict, so that stopping loses nothing.
func (s *Sheet) Ask(ctx context.Context, in io.Reader, out io.Writer, save func() error) error {
	type question struct {
		*row
		place int
	}
	var questions []question
	places := s.places()
	for i, rows := range places {
		for _, r := range rows {
			if r.verdict == unjudged {
				questions = append(questions, question{r, i + 1})
			}
		}
	}
	lines := bufio.NewReader(in)
	for i := 0; i < len(questions); {
		q := questions[i]
		fmt.Fprintf(out, "\n[%d/%d] %s  Does %q apply? [y]es, [n]o, [s]kip, [b]ack, [q]uit: ",
			q.place, len(places), s.describe(q.row), s.cell(q.row, predictedColumn))
		answer, err := readLine(ctx, lines)
		answer = strings.ToLower(strings.TrimSpace(answer))
		switch {
		case errors.Is(err, io.EOF) && answer == "", answer == "q", answer == "quit":
			return nil
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case answer == "b", answer == "back":
			i = max(i-1, 0)
			continue
		}
		given, err := parseVerdict(answer)
		if err != nil || answer == "" {
			fmt.Fprintln(out, "  Type y, n, s, b or q.")
			continue
		}
		q.verdict, q.cells[s.columns[verdictColumn]] = given, given.String()
		if err := save(); err != nil {
			return err
		}
		i++
	}
	return nil
}

// describe leaves out the score, which would sway the judge.
func (s *Sheet) describe(r *row) string {
	var text strings.Builder
	fmt.Fprintln(&text, printable(s.cell(r, nameColumn)))
	for _, column := range []string{storedColumn, countryColumn, hoursColumn, mapColumn} {
		if cell := s.cell(r, column); cell != "" {
			fmt.Fprintf(&text, "  %-9s%s\n", column, printable(cell))
		}
	}
	return text.String()
}

// printable keeps a place's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

// readLine gives up when ctx ends, which a read from a terminal does not.
func readLine(ctx context.Context, lines *bufio.Reader) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = lines.ReadString('\n')
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
