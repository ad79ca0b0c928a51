//go:build unix

package e2e

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	localLink   = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]+))?\)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestDocsLinksLeadSomewhere(t *testing.T) {
	pages := readPages(t)
	for name, lines := range pages {
		for i, line := range lines {
			for _, link := range localLink.FindAllStringSubmatch(line, -1) {
				target, anchor := name, link[2]
				if link[1] != "" {
					target = path.Join(path.Dir(name), link[1])
				}
				_, err := os.Stat(path.Join(root, target))
				if err != nil || anchor != "" && !slices.ContainsFunc(pages[target], func(l string) bool { return anchorOf(l) == anchor }) {
					t.Errorf("%s:%d: nothing is at %s", name, i+1, strings.Trim(link[0], "]()"))
				}
			}
		}
	}
}

// anchorOf gives the anchor that GitHub makes for a heading, and "" for any other line.
func anchorOf(line string) string {
	if !strings.HasPrefix(line, "#") {
		return ""
	}
	return strings.ReplaceAll(strings.TrimSpace(notInAnchor.ReplaceAllString(strings.ToLower(line), "")), " ", "-")
}
