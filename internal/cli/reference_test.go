package cli

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var update = flag.Bool("update", false, "write the generated part of docs/commands.md again")

func TestDocsListTheCommandsAsTheirHelpDoes(t *testing.T) {
	const path, mark = "../../docs/commands.md", "<!-- The rest is generated from --help. -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(page), mark)
	current := written + mark + describeCommands(newParser().Model.Leaves(true))
	if *update {
		err = os.WriteFile(path, []byte(current), 0o600)
	} else if current != string(page) {
		t.Error("docs/commands.md is stale: run go test ./internal/cli -run Docs -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

const flagHeader = "\n| Flag | Meaning |\n|---|---|\n"

func describeCommands(commands []*kong.Node) string {
	var page strings.Builder
	shared := sharedFlags(commands)
	for _, command := range commands {
		usage := command.FullPath()
		if command.Parent.DefaultCmd == command {
			usage = command.Parent.FullPath()
		}
		for _, argument := range command.Positional {
			usage += " " + strings.NewReplacer("<", "", ">", "").Replace(strings.ToUpper(argument.Summary()))
		}
		fmt.Fprintf(&page, "\n## %s\n\n", strings.TrimPrefix(usage, "pgtags "))
		sentences := []string{asMarkdown(strings.TrimSuffix(command.Help, " The word run may be left out."))}
		if command.Detail != "" {
			sentences = append(sentences, asMarkdown(command.Detail))
		}
		var rows, takes []string
		for _, f := range ownFlags(command) {
			if slices.Contains(shared, flagRow(f)) {
				takes = append(takes, "`--"+f.Name+"`")
			} else {
				rows = append(rows, flagRow(f))
			}
		}
		if len(takes) > 0 {
			sentences = append(sentences, "Shared flags: "+strings.Join(takes, ", ")+".")
		}
		fmt.Fprintln(&page, strings.Join(sentences, "\n"))
		if len(rows) > 0 {
			page.WriteString(flagHeader + strings.Join(rows, ""))
		}
	}
	return "\n## Shared flags\n" + flagHeader + strings.Join(shared, "") + page.String()
}

// sharedFlags gives the commonest row of each flag that several commands describe alike. The subcommands of one do not count as several.
func sharedFlags(commands []*kong.Node) []string {
	users, commonest := map[string][]string{}, map[string]string{}
	for _, command := range commands {
		for _, f := range ownFlags(command) {
			row := flagRow(f)
			users[row] = slices.Compact(append(users[row], strings.Fields(command.FullPath())[1]))
			if len(users[row]) > max(1, len(users[commonest[f.Name]])) {
				commonest[f.Name] = row
			}
		}
	}
	return slices.Sorted(maps.Values(commonest))
}

// ownFlags leaves out those that the top of the page explains.
func ownFlags(command *kong.Node) []*kong.Flag {
	return slices.DeleteFunc(visibleFlags(command), func(f *kong.Flag) bool {
		return f.Name == "help" || f.Name == "version" || f.Name == "upstream"
	})
}

func flagRow(f *kong.Flag) string {
	name, help := "--"+f.Name, strings.Replace(f.Help, " ("+f.Default+")", "", 1)
	if f.Enum != "" {
		help = strings.Replace(help, f.Enum, strings.Join(f.EnumSlice(), ", "), 1)
	}
	if f.Tag.Negatable != "" {
		name = "--[no-]" + f.Name
	}
	if f.Default != "" && !f.IsBool() {
		name += "=" + f.Default
	} else if !f.IsBool() {
		name += " " + f.PlaceHolder
	}
	if f.Required {
		help += " Required."
	}
	inCell := strings.NewReplacer("|", `\|`)
	return fmt.Sprintf("| `%s` | %s |\n", inCell.Replace(name), inCell.Replace(asMarkdown(help)))
}

var codeWords = regexp.MustCompile(`--[a-z-]+|\bPG(\*|TAGS_\w+)|source <\(.*\)`)

func asMarkdown(help string) string {
	return codeWords.ReplaceAllString(help, "`$0`")
}
