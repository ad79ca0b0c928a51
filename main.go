// Command pgtags is a Postgres proxy that predicts the tags of places from SQL.
package main

import (
	"os"

	"github.com/pgtags/pgtags/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
