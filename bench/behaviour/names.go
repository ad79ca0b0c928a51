package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// marks are ways to write a name, which stands for the asterisk.
var marks = []struct {
	kind  string
	forms []string
}{
	{"Legal forms that training lists", []string{"*, Inc.", "* LLC", "* Ltd", "* GmbH & Co. KG", "* S.r.l.", "* S.A.", "ООО *", "株式会社*"}},
	{"Legal forms that it does not", []string{
		"* Oyj", "* ehf.", "* KGaA", "* PLLC", "* Pte. Ltd.", "* E.I.R.L.", "* SASU", "* BVBA", "* OÜ", "* Zrt.", "* Unipessoal Lda.", "* FZE",
		"* Sp. k.", "* S. de R.L.", "UAB *", "SIA *", "ЗАО *", "合同会社*",
	}},
	{"Branch marks that it does not make", []string{
		"* [0417]", "* Unit 12B", "* – Downtown", "* (Westside)", "* | Altona", "* @ Midtown", "* Outlet 23", "* No.3 Riverside", "*/27", "* II",
	}},
}

func (c *checker) checkMarks() error {
	const mostPlaces, leastKept = 20_000, 0.95
	var sample []model.Example
	for i := 0; i < len(c.places); i += len(c.places)/mostPlaces + 1 {
		sample = append(sample, c.places[i])
	}
	right, err := c.rightAfter(sample, func(*vectorize.Place) {})
	if err != nil {
		return err
	}
	results := texttable.New("Marks", "Forms", "Stay right", "With the worst", "That form", "Check")
	for _, mark := range marks {
		mean, worst, worstForm := 0.0, 1.0, ""
		for _, form := range mark.forms {
			kept, err := c.hitRate(right, func(p *vectorize.Place) { p.Name = strings.Replace(form, "*", p.Name, 1) })
			if err != nil {
				return err
			}
			mean += kept / float64(len(mark.forms))
			if kept <= worst {
				worst, worstForm = kept, form
			}
		}
		results.Add(mark.kind, strconv.Itoa(len(mark.forms)), percent(mean), percent(worst), worstForm, c.verdict(mean >= leastKept))
	}
	show(fmt.Sprintf("Marks: of %d places whose best tag is right, 95%% stay so.", len(right)), results)
	return nil
}

// checkBrands counts a name as right only if it is so in every country that the file lists for it.
func (c *checker) checkBrands(ctx context.Context, path string) error {
	rows, err := rig.ReadExamples(ctx, path, rig.Selection{Names: table.Names{"culture": "country"}})
	if err != nil {
		return err
	}
	var brands []model.Example
	index := map[vectorize.Place]int{}
	for _, e := range rows {
		if i, met := index[e.Place]; met {
			brands[i].Tags = append(brands[i].Tags, e.Tags...)
		} else {
			index[e.Place], brands = len(brands), append(brands, e)
		}
	}
	answers, err := c.score(brands, func(*vectorize.Place) {}, 1)
	if err != nil {
		return err
	}
	names, wrong := map[string]bool{}, map[string]bool{}
	for i, e := range brands {
		names[e.Place.Name] = true
		if !slices.Contains(e.Tags, c.bestTag(answers[i])) {
			wrong[e.Place.Name] = true
		}
	}
	right := 1 - float64(len(wrong))/float64(len(names))
	results := texttable.New("Names", "With their countries", "Right", "Check")
	results.Add(strconv.Itoa(len(names)), strconv.Itoa(len(brands)), percent(right), c.verdict(right >= 0.95))
	show("Brands: for 95% of the names, the best tag in each of the brand's countries is one that it has there.", results)
	return nil
}
