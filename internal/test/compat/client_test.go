//go:build compat

package compat

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lib/pq"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
)

// A client is a driver's connection. Each statement's parameters are the name suffix, a
// threshold and an id.
type client interface {
	query(t *testing.T, statement string, threshold float64, id int) []stack.Row
	execute(t *testing.T, statement string, threshold float64, id int) (changed int)
	batch(t *testing.T, statement string, threshold float64, ids []int)
}

var dollarPlaceholder = regexp.MustCompile(`\$(\d)`)

// A program is a client in another process, which speaks as the package's doc says.
type program struct {
	placeholder string // replaces dollarPlaceholder
	requests    io.Writer
	replies     *bufio.Scanner
}

func startProgram(t *testing.T, command *exec.Cmd, placeholder string) *program {
	t.Helper()
	requests, err := command.StdinPipe()
	stack.Check(t, err)
	replies, err := command.StdoutPipe()
	stack.Check(t, err)
	command.Stderr = t.Output()
	command.Cancel = requests.Close // It then disconnects, and must exit cleanly.
	stack.Check(t, command.Start())
	t.Cleanup(func() {
		if err := command.Wait(); !command.ProcessState.Success() {
			t.Error(err)
		}
	})
	return &program{placeholder: placeholder, requests: requests, replies: bufio.NewScanner(replies)}
}

func (p *program) request(t *testing.T, verb, statement string, threshold float64, ids ...int) (lines []string) {
	t.Helper()
	request := fmt.Sprintf("%s\t%s\t%s\t%v", verb, dollarPlaceholder.ReplaceAllString(statement, p.placeholder), suffix, threshold)
	for _, id := range ids {
		request += "\t" + strconv.Itoa(id)
	}
	_, err := fmt.Fprintln(p.requests, request)
	stack.Check(t, err)
	for p.replies.Scan() {
		if p.replies.Text() == "" {
			return lines
		}
		lines = append(lines, p.replies.Text())
	}
	t.Fatalf("the client ended during %s", request)
	return nil
}

func (p *program) query(t *testing.T, statement string, threshold float64, id int) (rows []stack.Row) {
	for _, line := range p.request(t, "query", statement, threshold, id) {
		cells := strings.Split(line, "\t")
		id, err := strconv.Atoi(cells[0])
		stack.Check(t, err)
		tags := pq.StringArray(cells[1:])
		if len(tags) == 1 && strings.HasPrefix(tags[0], "{") { // ODBC gives an array's text.
			stack.Check(t, tags.Scan(tags[0]))
		}
		rows = append(rows, stack.Row{ID: id, Tags: tags})
	}
	return rows
}

func (p *program) execute(t *testing.T, statement string, threshold float64, id int) int {
	changed, err := strconv.Atoi(strings.Join(p.request(t, "execute", statement, threshold, id), "\n"))
	stack.Check(t, err)
	return changed
}

func (p *program) batch(t *testing.T, statement string, threshold float64, ids []int) {
	p.request(t, "batch", statement, threshold, ids...)
}

// libPQ is a client in this process.
type libPQ struct{ db *sql.DB }

func openLibPQ(t *testing.T, url string) libPQ {
	t.Helper()
	db, err := sql.Open("postgres", url)
	stack.Check(t, err)
	t.Cleanup(func() { stack.Check(t, db.Close()) })
	return libPQ{db}
}

func (c libPQ) query(t *testing.T, statement string, threshold float64, id int) (rows []stack.Row) {
	result, err := c.db.Query(statement, suffix, threshold, id)
	stack.Check(t, err)
	for result.Next() {
		var row stack.Row
		stack.Check(t, result.Scan(&row.ID, pq.Array(&row.Tags)))
		rows = append(rows, row)
	}
	stack.Check(t, result.Err())
	return rows
}

func (c libPQ) execute(t *testing.T, statement string, threshold float64, id int) int {
	result, err := c.db.Exec(statement, suffix, threshold, id)
	stack.Check(t, err)
	changed, err := result.RowsAffected()
	stack.Check(t, err)
	return int(changed)
}

func (c libPQ) batch(t *testing.T, statement string, threshold float64, ids []int) {
	prepared, err := c.db.Prepare(statement)
	stack.Check(t, err)
	defer prepared.Close()
	for _, id := range ids {
		_, err := prepared.Exec(suffix, threshold, id)
		stack.Check(t, err)
	}
}
