package train

import (
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize/geo"
)

func profileOf(data *trainingData) model.Profile {
	var labels, withHours, withPosition int
	rowsByTag, countries := make([]int, len(data.tags)), map[geo.Country]bool{}
	for i := range data.train {
		e := &data.train[i]
		labels += len(e.Tags)
		for _, tag := range e.Tags {
			rowsByTag[tag]++
		}
		if strings.TrimSpace(e.Place.Hours) != "" {
			withHours++
		}
		if e.Place.HasPosition {
			withPosition++
		}
		countries[e.Place.Country()] = true
	}
	delete(countries, 0)
	rows := len(data.train)
	p := model.Profile{
		Rows: rows, Tags: len(data.tags), Countries: len(countries),
		TagsPerRow: ratio(labels, rows), WithHours: ratio(withHours, rows), WithPosition: ratio(withPosition, rows),
	}
	for _, count := range rowsByTag {
		if count < model.RareTagRows {
			p.RareTags++
		}
	}
	return p
}
