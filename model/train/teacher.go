package train

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/vectorize"
)

// optionalGroup is a group of tags that some rows leave unlabelled, such as cuisines. Even the rows that record it
// often have none of its tags, which mostly means that nobody entered one. So a small network, the teacher, learns
// from the rows that have one, and labels the others.
type optionalGroup struct {
	name     string
	holds    []bool                       // by tag
	recorded map[*dataset.Unlabelled]bool // whether the rows with that set record the group
	stated   *statedTags
	// By kindOf: how many rows record the group, and how many of those have one of its tags.
	eligible, having map[int32]int
}

func fillOptionalGroups(ctx context.Context, data *trainingData, stated *statedTags, random *rand.Rand) error {
	sets, names := map[*dataset.Unlabelled]bool{}, map[string]bool{}
	for i := range data.train {
		sets[data.train[i].Unlabelled] = true
	}
	for set := range sets {
		for _, name := range set.Groups() {
			names[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		tags, err := data.forUnlabelled.Group(name)
		if err != nil {
			return err
		}
		g := &optionalGroup{
			name: name, holds: make([]bool, len(data.tags)), recorded: map[*dataset.Unlabelled]bool{},
			stated: stated, eligible: map[int32]int{}, having: map[int32]int{},
		}
		for _, tag := range tags {
			g.holds[tag] = true
		}
		for set := range sets {
			g.recorded[set] = !slices.ContainsFunc(tags, func(tag int32) bool { return set.Holds(data.tags[tag]) })
		}
		if err := g.fill(ctx, data, random); err != nil {
			return err
		}
	}
	return nil
}

func (g *optionalGroup) has(e *dataset.Row) bool {
	return slices.ContainsFunc(e.Tags, func(tag int32) bool { return g.holds[tag] })
}

// kindOf returns the row's main tag, or -1 if that is in the group or there is none.
func (g *optionalGroup) kindOf(e *dataset.Row) int32 {
	if kind := g.stated.mainTag(e.Tags, -1); kind >= 0 && !g.holds[kind] {
		return kind
	}
	return -1
}

// isOnlyUnlabelledGroup reports whether the row leaves this group unlabelled, and no other.
func (g *optionalGroup) isOnlyUnlabelledGroup(e *dataset.Row) bool {
	return len(e.Unlabelled.Groups()) == 1 && e.Unlabelled.Groups()[0] == g.name
}

func (g *optionalGroup) fill(ctx context.Context, data *trainingData, random *rand.Rand) error {
	const fewestExamples, leastShare, guessedShare = 1000, 0.2, 0.5
	teacherData := *data
	teacherData.train = nil
	for i := range data.train {
		if e := &data.train[i]; g.recorded[e.Unlabelled] {
			g.eligible[g.kindOf(e)]++
			if g.has(e) {
				g.having[g.kindOf(e)]++
				teacherData.train = append(teacherData.train, dataset.Row{Place: vectorize.Place{Name: e.Place.Name}, Tags: e.Tags, Unlabelled: e.Unlabelled})
			}
		}
	}
	var lacking []trainingCase
	for i := range data.train {
		e := &data.train[i]
		kind := g.kindOf(e)
		if kind < 0 || e.Judged || g.has(e) || ratio(g.having[kind], g.eligible[kind]) < leastShare {
			continue
		}
		if g.recorded[e.Unlabelled] || g.isOnlyUnlabelledGroup(e) && random.Float64() < guessedShare {
			lacking = append(lacking, trainingCase{e, kind})
		}
	}
	if len(teacherData.train) < fewestExamples || len(lacking) == 0 {
		return nil
	}
	teacherData.listRows = slices.DeleteFunc(slices.Clone(data.listRows), func(e *dataset.Row) bool { return !g.has(e) })
	teacherData.brands = nil
	teacher, err := trainTeacher(ctx, &teacherData, random)
	if err != nil {
		return err
	}
	for tag, held := range g.holds {
		if held {
			data.teacherTags = append(data.teacherTags, int32(tag))
		}
	}
	return g.label(teacher, lacking, random)
}

// trainTeacher reads nothing but names and known tags.
func trainTeacher(ctx context.Context, data *trainingData, random *rand.Rand) (*floatModel, error) {
	const mostEpochs, heldOutShare = 8, 20
	r := newRecipe(len(data.train), len(data.tags), nil)
	r.epochs, r.repeats, r.withoutHours, r.withoutLocation = min(r.epochs, mostEpochs), 1, 1, 1
	r.withTag, r.withGroup, r.tagCountPower, r.knownDropout, r.additionOffset, r.teacherOffset = 0.5, 0, 0, 0, 0, 0
	heldOut := data.train[:len(data.train)/heldOutShare]
	data.train = data.train[len(heldOut):]
	e, nameKeys := chooseFeatures(data, r)
	teacher := newFloatModel(data, r, e, nameKeys, nil, random)
	if err := fit(ctx, teacher, data, r, random, &Options{}); err != nil {
		return nil, err
	}
	return teacher, calibrate(teacher, data.tags, heldOut)
}

// label adds the tags that the teacher finds very likely, and far likelier than for most places of the same kind.
// A row that left the group unlabelled may also draw further tags by their scores, and then counts as recording
// the group.
func (g *optionalGroup) label(teacher *floatModel, lacking []trainingCase, random *rand.Rand) error {
	const leastScore, leastOddsRatio = 0.95, 4
	odds := func(p float64) float64 { return p / (1 - p) }
	names := make([]trainingCase, len(lacking))
	for i, c := range lacking {
		names[i] = trainingCase{&dataset.Row{Place: vectorize.Place{Name: c.row.Place.Name}}, c.known}
	}
	return teacher.forward(names, func(_ *dataset.Row, graph *network.Graph, row int) {
		e, kind, scores := lacking[0].row, lacking[0].known, graph.Logits.Row(row)
		lacking = lacking[1:]
		cpu.Sigmoid(scores)
		wasUnlabelled := !g.recorded[e.Unlabelled]
		drawsTags := wasUnlabelled && random.Float64() < ratio(g.having[kind], g.eligible[kind])
		for tag, held := range g.holds {
			score := float64(scores[tag])
			if held && score >= leastScore && odds(score) >= leastOddsRatio*odds(ratio(g.stated.pairs[[2]int32{int32(tag), kind}], g.having[kind])) {
				e.Tags, e.NameStatesTag = append(slices.Clip(e.Tags), int32(tag)), true
			} else if held && drawsTags && random.Float64() < score {
				e.Tags = append(slices.Clip(e.Tags), int32(tag))
			}
		}
		if wasUnlabelled {
			e.Unlabelled, e.Guessed = nil, true
			g.stated.fillOne(e) // the group's tags now count, and one that the name states must not be a no
		}
	})
}
