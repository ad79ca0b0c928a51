package backfill

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/vectorize/geo"
)

const (
	samplePages = 200
	// A sample with fewer rows than this has missed those that matter, and the first are taken instead.
	fewestSampled, mostSampled = 200, 20_000

	// leastOverlap is the share of the table's tags, counted by use, that the model must have.
	leastOverlap = 0.5
)

// checkContents refuses a table that the model would fill with nonsense.
func (p *plan) checkContents(ctx context.Context, s session) error {
	return s.transact(ctx, func() error {
		if err := p.checkJunction(ctx, s); err != nil {
			return err
		}
		if !p.options.AllowSwapped && p.hasPosition() {
			if err := p.checkPositions(ctx, s); err != nil {
				return err
			}
		}
		if p.options.AllowOtherTags {
			return nil
		}
		if err := p.checkKinds(ctx, s); err != nil {
			return err
		}
		return p.checkOverlap(ctx, s)
	})
}

// sample reads rows from all over the table, in binary.
func (p *plan) sample(ctx context.Context, s session, columns, condition string) (*pgconn.Result, error) {
	read := func(method string, limit int) *pgconn.Result {
		return s.queryArrays(ctx, fmt.Sprintf("SELECT %s %s WHERE %s LIMIT %d", columns, p.from(method), condition, limit))
	}
	percent := min(100*samplePages/float64(max(p.pages, 1)), 100)
	result := read(fmt.Sprintf("TABLESAMPLE SYSTEM (%g) REPEATABLE (0)", percent), mostSampled)
	if result.Err == nil && len(result.Rows) < fewestSampled && percent < 100 {
		result = read("", fewestSampled)
	}
	if result.Err != nil {
		return nil, fmt.Errorf("read %s: %w", p.label, result.Err)
	}
	return result, nil
}

// checkOverlap ignores the filter, which is likely to pick the rows without tags.
func (p *plan) checkOverlap(ctx context.Context, s session) error {
	const mostPerRow = 100
	sample, err := p.sample(ctx, s, fmt.Sprintf("pgtags_tags[:%d]", mostPerRow), "cardinality(pgtags_tags) > 0")
	if err != nil {
		return err
	}
	isList := func(row [][]byte) bool { return dimensionsOf(row[0]) == 1 }
	if p.storage.Kind == jsonbKind && len(sample.Rows) > 0 && !slices.ContainsFunc(sample.Rows, isList) {
		return fmt.Errorf(`column %q of %s does not hold lists of strings, such as ["Cafe"]: name another with --column tags=NAME`, p.tags.Name, p.label)
	}
	uses, known, unknown := 0, 0, map[string]int{}
	for _, row := range sample.Rows {
		for tag := range elementsOf(row[0]) {
			if len(tag) == 0 {
				continue
			}
			uses++
			if _, found := p.knownNames[string(tag)]; found {
				known++
			} else {
				unknown[string(tag)]++
			}
		}
	}
	if float64(known) >= leastOverlap*float64(uses) {
		return nil
	}
	commonest := slices.SortedFunc(maps.Keys(unknown), func(a, b string) int { return cmp.Or(unknown[b]-unknown[a], strings.Compare(a, b)) })
	return fmt.Errorf("model %s has only %d%% of the tags in a sample of %s, and lacks %.60q: it would mix two sets of tags. "+
		"Train a model on this table, or add --allow-other-tags", p.modelName, 100*known/uses, p.label, commonest[:min(len(commonest), 3)])
}

// checkPositions compares how many rows make sense only as they are, and only when swapped.
func (p *plan) checkPositions(ctx context.Context, s session) error {
	inputs := p.input(table.Lat) + ", " + p.input(table.Lon) + ", " + p.input(table.Geometry)
	sample, err := p.sample(ctx, s, p.country()+", "+inputs, fmt.Sprintf("num_nonnulls(%s) > 0 AND %s", inputs, p.filter()))
	if err != nil {
		return err
	}
	var rows, onlyAsGiven, onlySwapped int
	for _, row := range sample.Rows {
		at, _ := readPosition(row[1:], sample.FieldDescriptions[1:]) // a bad one is not valid
		lat, lon := at.lat, at.lon
		if !lat.valid || !lon.valid {
			continue
		}
		rows++
		stated, _ := geo.ParseCulture(string(row[0])) // 0 unless it is a country
		asGiven, swapped := plausibility(lat.degrees, lon.degrees, stated), plausibility(lon.degrees, lat.degrees, stated)
		if asGiven > swapped {
			onlyAsGiven++
		} else if swapped > asGiven {
			onlySwapped++
		}
	}
	// A few bad rows are for the rejects.
	const leastShare, fewestRows, leastRatio = 0.1, 5, 3
	if float64(onlySwapped) <= leastShare*float64(rows) || onlySwapped < min(fewestRows, rows) || onlySwapped < leastRatio*onlyAsGiven {
		return nil
	}
	remedy := fmt.Sprintf("Give --column lat=%s --column lon=%s", p.inputs[table.Lon].Name, p.inputs[table.Lat].Name)
	if !p.has(table.Lat) {
		remedy = fmt.Sprintf("Put longitude first in column %q, as ST_FlipCoordinates would", p.inputs[table.Geometry].Name)
	}
	return fmt.Errorf("lat and lon look swapped in %s: %d of %d sampled rows are out of range, at sea or in the wrong country, and would not be the other way round. "+
		"%s, or give --allow-swapped if they are right", p.label, onlySwapped, rows, remedy)
}

// country is the SQL for the country that a row says it is in.
func (t *target) country() string {
	for _, c := range t.columns {
		if name := strings.ToLower(c.Name); name == "country" || name == "country_code" {
			return quote(c.Name) + "::text"
		}
	}
	return "NULL::text"
}

// plausibility is 0 where there are hardly any places, 2 in the stated country, and otherwise 1.
func plausibility(lat, lon float64, stated geo.Country) int {
	const southernmost, northernmost = -56, 71.5 // of the inhabited mainlands
	country := geo.Locate(lat, lon)
	switch {
	case country != 0 && country == stated:
		return 2
	case country == 0 || lat < southernmost || lat > northernmost:
		return 0
	}
	return 1
}
