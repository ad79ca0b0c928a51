package cli

import (
	"context"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/model"
)

// modelFlag is for commands that have no database.
type modelFlag struct {
	Model string `placeholder:"FILE" help:"Model file to use in place of the built-in starter model."`
}

func (f modelFlag) load() (*model.Model, error) { return loadModel(f.Model) }

// storedModelFlag is for commands that may have a database.
type storedModelFlag struct {
	Model string `placeholder:"NAME|FILE" help:"A file or, with --upstream, --query or --table, a stored model; a file must then have a / or end in .pgtags. By default the starter model."`
}

func (f storedModelFlag) load(ctx context.Context, source *sourceFlags) (*model.Model, error) {
	if source.Upstream == "" && !source.readsDatabase() {
		return loadModel(f.Model)
	}
	return loadModelOn(ctx, source.Upstream, f.Model)
}

func isStarter(name string) bool { return name == "" || name == registry.Starter }

func loadModel(nameOrPath string) (*model.Model, error) {
	if isStarter(nameOrPath) {
		return model.Starter()
	}
	return model.Load(nameOrPath)
}

// loadModelOn connects only for a stored model.
func loadModelOn(ctx context.Context, upstream, nameOrPath string) (*model.Model, error) {
	if isStarter(nameOrPath) || registry.IsPath(nameOrPath) {
		return loadModel(nameOrPath)
	}
	conn, err := connectUpstream(ctx, upstream)
	if err != nil {
		return nil, err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	opened, err := registry.Open(ctx, conn, nameOrPath)
	return opened.Model, err
}
