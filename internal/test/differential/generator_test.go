package differential

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	seed      = flag.Uint64("seed", 1, "seed of the generated cases")
	generated = flag.Int("generated", 60, "number of generated cases for each protocol")
)

// A grammar maps each symbol to the texts that can stand for it.
type grammar map[string][]string

var symbol = regexp.MustCompile(`<[a-z-]+>`)

func loadGrammar(t *testing.T) grammar {
	t.Helper()
	rules := grammar{}
	var current string
	for line := range strings.Lines(readFile(t, "testdata/grammar.txt")) {
		switch text := strings.TrimSpace(line); {
		case text == "" || strings.HasPrefix(text, "#"):
		case strings.HasPrefix(line, " "):
			rules[current] = append(rules[current], text)
		default:
			current = text
		}
	}
	return rules
}

func (g grammar) expand(text string, random *rand.Rand) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		choices := g[name]
		return g.expand(choices[random.IntN(len(choices))], random)
	})
}

func TestGenerated(t *testing.T) {
	t.Parallel()
	a, rules, random := newArena(t), loadGrammar(t), rand.New(rand.NewPCG(*seed, 0))
	for _, under := range protocols {
		cases := make([]testCase, *generated)
		for i := range cases {
			cases[i] = parseCase(t, strconv.Itoa(i), strings.ReplaceAll(rules.expand("<case>", random), "; ", ";\n"))
			if strings.Contains(cases[i].String(), "MERGE") {
				cases[i].needs = "Postgres 15"
			}
		}
		t.Run(under.name, func(t *testing.T) { a.compare(t, under, cases) })
	}
}
