package main

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/model"
)

// These stand in a command line for the input file, and for a name that is new on each run.
const (
	input = "INPUT"
	fresh = "FRESH"
)

func (b *bench) commandJobs() []job {
	backfill := b.backfillJob()
	return []job{
		b.predictJob(),
		{name: "`evaluate`", prepare: b.onFile(csvFormat, "evaluate", "--data", input)},
		b.importJob(),
		backfill,
		{name: "Script: export, score and import", rival: backfill.name, once: true, prepare: b.withPeer(b.onTable(b.peer.Tag()...))},
		{name: "`train`", least: fewRows, most: mostTrainingRows, prepare: b.onFile(csvFormat, "train", "--data", input, "--out", fresh)},
		{name: "`report`", prepare: b.onFile(csvFormat, "report", "--data", input, "--out", fresh)},
		{name: "`review`", least: fewRows, prepare: b.onFile(csvFormat, "review", "--data", input, "--sheet", fresh)},
		{name: "`models push`, of the starter", most: 1, prepare: b.pushStarter},
	}
}

func (b *bench) predictJob() job {
	return job{name: "`predict`", prepare: b.onFile(csvFormat, "predict", input)}
}

func (b *bench) importJob() job {
	return job{name: "`import`", prepare: b.onFile(csvFormat, "import", "--table", fresh, input)}
}

func (b *bench) backfillJob() job {
	return job{name: "`backfill`", once: true, prepare: b.onTable(b.Binary, "backfill", "places")}
}

func (b *bench) onTable(line ...string) preparation {
	return func(ctx context.Context, places rig.Places) (func() error, error) {
		return func() error { return rig.Run(b.Command(ctx, line...)) }, b.useTable(ctx, places)
	}
}

func (b *bench) onFile(f format, arguments ...string) preparation {
	return func(ctx context.Context, places rig.Places) (func() error, error) {
		path, err := b.file(ctx, f, places)
		return b.pgtags(ctx, path, arguments...), err
	}
}

func (b *bench) pushStarter(ctx context.Context, _ rig.Places) (func() error, error) {
	starter, err := model.Starter()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(b.Dir, "starter.pgtags")
	return b.pgtags(ctx, path, "models", "push", fresh, input), starter.Save(path)
}

func (b *bench) pgtags(ctx context.Context, path string, arguments ...string) func() error {
	return func() error {
		line := slices.Concat([]string{b.Binary}, arguments)
		line[slices.Index(line, input)] = path
		if i := slices.Index(line, fresh); i >= 0 {
			line[i] = b.freshName()
		}
		command := b.Command(ctx, line...)
		command.Dir = b.Dir
		return rig.Run(command)
	}
}
