package sql

import (
	"regexp"
	"strings"
)

// A call stack is in the language of lc_messages. Every translation keeps the words PL/pgSQL and RAISE,
// and a function's signature.

var helperFrame = regexp.MustCompile(`^(?:[^"»«(]*"?)\bpgtags\.\w+\([^()]*\).*[^"»«]$`)

func isHelperFrame(line string) bool {
	return strings.Contains(line, "PL/pgSQL") && helperFrame.MatchString(line)
}

// WithoutHelpers cuts the functions of schema pgtags from the call stack of an error that
// one of them raised on purpose. Any other stack stays as it is.
func WithoutHelpers(stack string) string {
	if first, _, _ := strings.Cut(stack, "\n"); !strings.Contains(first, " RAISE") || !isHelperFrame(first) {
		return stack
	}
	at, callers := 0, 0
	for line := range strings.Lines(stack) {
		at += len(line)
		if isHelperFrame(strings.TrimSuffix(line, "\n")) {
			callers = at
		}
	}
	return stack[callers:]
}

// sampleStatement is the first on a stack from pgtags.call_stack. It shows how the server's language quotes one.
const sampleStatement = "SELECT pgtags.call_stack()"

// wrapperStart begins the query by which one of our functions passes its call on to another.
const wrapperStart = "SELECT /* pgtags wrapper */"

// Innermost picks, from such a stack, the statement that a user's function body is running. It gives "" if there is none.
func Innermost(stack string) string {
	before, after, _ := strings.Cut(stack, sampleStatement)
	opening := "\n" + before[strings.LastIndexByte(before, '\n')+1:]
	closing, rest, _ := strings.Cut(after, "\n")
	_, rest, _ = strings.Cut(rest, opening)
	if strings.HasPrefix(rest, wrapperStart) {
		_, rest, _ = strings.Cut(rest, opening)
	}
	end := 0
	for line := range strings.Lines(rest) {
		if statement, closed := strings.CutSuffix(rest[:end], closing+"\n"); closed && strings.Contains(line, "PL/pgSQL") {
			return statement
		}
		end += len(line)
	}
	return strings.TrimSuffix(rest, closing)
}
