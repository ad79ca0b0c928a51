package cli

import (
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/model"
)

type modelFlag struct {
	Model string `placeholder:"FILE" help:"Model file to use in place of the built-in starter model."`
}

func (f modelFlag) load() (*model.Model, error) {
	if f.Model == "" {
		return model.Starter()
	}
	return model.Load(f.Model)
}

// parseUpstream fills in what the URL leaves out from PG* variables and .pgpass.
func parseUpstream(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("--upstream takes a URL such as postgres://user@host:5432/database: %w", err)
	}
	return config, nil
}
