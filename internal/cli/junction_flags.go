package cli

import (
	"github.com/pgtags/pgtags/internal/backfill"
	"github.com/pgtags/pgtags/internal/table"
)

// junctionFlags say where a table's tags are, if its foreign keys do not.
type junctionFlags struct {
	Junction   string `placeholder:"TABLE" help:"The table that links the places to their tags. Without foreign keys, add its columns: 'place_tags(place_id, tag_id)'."`
	Categories string `placeholder:"TABLE" help:"The table of the junction's tags, and if need be its columns: 'tags(id, name, parent_id)'."`
}

func (f junctionFlags) junction() backfill.Junction {
	return backfill.Junction{Links: f.Junction, Categories: f.Categories}
}

func (f junctionFlags) source(name string, columns table.Names) backfill.Source {
	return backfill.Source{Table: name, Columns: columns, Junction: f.junction()}
}
