//go:build unix

package e2e

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// mark stands on the line above a block, and gives its reason.
var mark = regexp.MustCompile(`^<!-- (not run|figures vary): \S.* -->$`)

// An example is a command of a console block, or a whole sql block.
type example struct {
	line        int
	text        string
	isSQL       bool
	figuresVary bool
	// The page shows the output in lines[from:to]. Both are 0 for SQL that shows none.
	from, to int
}

// A block is fenced. Its content is lines[from:to].
type block struct {
	language, mark string
	from, to       int
}

func findBlocks(lines []string) (blocks []block) {
	for i := 0; i < len(lines); i++ {
		language, fenced := strings.CutPrefix(strings.TrimSpace(lines[i]), "```")
		if !fenced {
			continue
		}
		b := block{language: strings.ToLower(language), from: i + 1}
		if match := mark.FindStringSubmatch(strings.TrimSpace(lines[max(i-1, 0)])); match != nil {
			b.mark = match[1]
		}
		for i++; i < len(lines) && strings.TrimSpace(lines[i]) != "```"; {
			i++
		}
		b.to = i
		blocks = append(blocks, b)
	}
	return blocks
}

func findExamples(lines []string) (examples []example) {
	blocks := findBlocks(lines)
	for n, b := range blocks {
		switch {
		case b.mark == "not run":
		case b.language == "console":
			examples = append(examples, commandsIn(lines, b)...)
		case b.language == "sql":
			e := example{line: b.from + 1, text: strings.Join(lines[b.from:b.to], "\n"), isSQL: true, figuresVary: b.mark != ""}
			// Only the two fences and an empty line stand between a statement and its output.
			if n+1 < len(blocks) && blocks[n+1].language == "text" && blocks[n+1].from == b.to+3 {
				e.from, e.to = blocks[n+1].from, blocks[n+1].to
			}
			examples = append(examples, e)
		}
	}
	return examples
}

// commandsIn takes a line that starts with "$ " for a command, which goes on after a backslash.
func commandsIn(lines []string, b block) (commands []example) {
	for i := b.from; i < b.to; {
		e := example{line: i + 1, text: strings.TrimPrefix(lines[i], "$ "), figuresVary: b.mark != ""}
		for i++; i < b.to && strings.HasSuffix(e.text, `\`); i++ {
			e.text += "\n" + lines[i]
		}
		for e.from = i; i < b.to && !strings.HasPrefix(lines[i], "$ "); {
			i++
		}
		e.to = i
		commands = append(commands, e)
	}
	return commands
}

var (
	// accidents differ from one run or machine to the next.
	accidents = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T][\d:.+Z-]+|\b\d[\d.hm]* ?(µs|ms|s)\b|device (cpu|cuda)\b.*`)
	// figures takes in the rules and the padding of a table, which follow its numbers.
	figures = regexp.MustCompile(`[-+\d.,%\s]+`)
)

func (e example) same(shown, got string) bool {
	essence := func(output string) string {
		output = accidents.ReplaceAllString(output, "…")
		if e.figuresVary {
			output = figures.ReplaceAllString(output, " ")
		}
		return strings.TrimSpace(output)
	}
	return essence(shown) == essence(got)
}

func TestFindExamples(t *testing.T) {
	const page = "```sql\nSELECT 1\n```\n\n```text\none\n```\n" +
		"<!-- not run: needs PostGIS -->\n```sql\nSELECT 2\n```\n" +
		"  ```SQL\n  SELECT 3\n  ```\n\nSome words\n```text\nno output\n```\n" +
		"<!-- figures vary: by the day -->\n```console\n$ cd\n$ date \\\n  -u\ntoday\n```"
	want := []example{
		{line: 2, text: "SELECT 1", isSQL: true, from: 5, to: 6},
		{line: 13, text: "  SELECT 3", isSQL: true},
		{line: 22, text: "cd", figuresVary: true, from: 22, to: 22},
		{line: 23, text: "date \\\n  -u", figuresVary: true, from: 24, to: 25},
	}
	if got := findExamples(strings.Split(page, "\n")); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOnlyWhatVariesMayDiffer(t *testing.T) {
	for _, c := range []struct {
		shown, got    string
		exact, varied bool
	}{
		{"72 rows in 1.5s", "72 rows in 1m3s", true, true},
		{"72 rows", "71 rows", false, true},
		{"{Pizza} 0.9", "{Bank} 0.9", false, false},
		{"", "an error", false, false},
	} {
		if (example{}).same(c.shown, c.got) != c.exact || (example{figuresVary: true}).same(c.shown, c.got) != c.varied {
			t.Errorf("%+v", c)
		}
	}
}
