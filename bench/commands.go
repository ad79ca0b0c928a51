package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// onFile gives a job for a command line. In it, FILE is the places, and NEW a name that differs on each run.
func (b *bench) onFile(name string, write format, line string) *job {
	return &job{name: name, run: func(s setting) sample {
		if s.route == far && !strings.Contains(line, "--table") {
			return nil
		}
		if strings.Contains(line, "--table places") {
			b.use(s.places)
		} else {
			b.write("input", write(b.selecting(s.places)))
		}
		return timeCommand(b.time, s.rows, func() *exec.Cmd {
			return b.pgtags(s.route, strings.NewReplacer("FILE", "input", "NEW", b.newName()).Replace(line))
		})
	}}
}

// inNewDatabase gives a job that runs the command lines, and times the last.
func (b *bench) inNewDatabase(name string, lines ...string) *job {
	return &job{name: name, run: func(s setting) sample {
		b.prepare("starter", func() { check(starter().Save(filepath.Join(b.dir, "starter.pgtags"))) })
		database := b.newName()
		b.exec("CREATE DATABASE " + database)
		defer b.exec("DROP DATABASE " + database)
		command := func(line string) *exec.Cmd {
			return b.pgtags(s.route, fmt.Sprintf("%s --upstream %s&dbname=%s", line, b.direct[s.route].url, database))
		}
		for _, line := range lines[:len(lines)-1] {
			run(command(line))
		}
		return timeCommand(b.timeOnce, s.rows, func() *exec.Cmd { return command(lines[len(lines)-1]) })
	}}
}

func (b *bench) commands() table {
	medium := sized(b.Rows/10, near)
	return table{
		name: "commands", heading: "Command",
		columns: []column{sized(fewRows, near), medium, sized(b.Rows/10, far), medium.also("Peak memory", memory, size)},
		jobs: []*job{
			b.onFile("`predict`: CSV", b.csv, "predict FILE"),
			b.onFile("`predict`: CSV, gzipped", b.gzipped, "predict FILE"),
			b.onFile("`predict`: JSON Lines", b.jsonLines, "predict FILE"),
			b.onFile("`predict`: GeoJSON", b.geoJSON, "predict FILE"),
			b.onFile("`predict`: Parquet", b.parquet, "predict FILE"),
			b.onFile("`predict`: Excel", b.excel, "predict FILE"),
			b.onFile("`predict`: `.osm.pbf`", b.osm, "predict FILE"),
			b.onFile("`import`", b.csv, "import --table NEW FILE"),
			b.onFile("`evaluate`", b.csv, "evaluate --data FILE"),
			b.onFile("`evaluate --table`", nil, "evaluate --table places"),
			b.onFile("`report`", b.csv, "report --data FILE --out NEW"),
			b.onFile("`review`", b.csv, "review --data FILE --sheet NEW"),
			b.onFile("`cultures`", b.csv, "cultures --data FILE"),
			b.onFile("`models compare`", b.csv, "models compare starter starter --data FILE"),
			b.onFile("`experiment split`", b.csv, "experiment split --data FILE --dir NEW"),
			b.onFile("`train`", b.csv, "train --data FILE --out NEW").upTo(20_000),
		},
	}
}

// administration has the commands that read no places.
func (b *bench) administration() table {
	const up, push = "migrate up", "models push mine starter.pgtags"
	return table{
		name: "administration", heading: "Command",
		columns: []column{sized(1, near).also("Near", wall, duration), sized(1, far).also("Far", wall, duration)},
		jobs: []*job{
			b.inNewDatabase("`migrate up`", up),
			b.inNewDatabase("`models push`, of the starter", up, push),
			b.inNewDatabase("`models pull`", up, push, "models pull mine pulled.pgtags"),
			b.inNewDatabase("`models activate`", up, push, "models activate mine"),
		},
	}
}
