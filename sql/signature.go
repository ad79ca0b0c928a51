package sql

import (
	"slices"
	"strings"
)

// A Function is one of the catalog functions that read-ahead can serve.
type Function string

// These two can also stream, and so can their variants for PostGIS, whose names end in _at.
const (
	CompleteTags Function = "complete_tags"
	BestTag      Function = "best_tag"
)

// An AnswerKind is what a call asks for. It is the first argument of pgtags.pack.
type AnswerKind int

// The kinds of answer.
const (
	AnswerTags AnswerKind = iota
	AnswerScores
	AnswerEffects
	AnswerWeek
	AnswerBestInGroup
	AnswerGroupScore
	AnswerConflicts
)

// A signature says how a function's body calls pgtags.pack.
type signature struct {
	schema     string
	answerKind AnswerKind
	parameters []string
	// constants stand for the arguments of pack that are no parameters. The rest are NULL.
	constants map[string]string
}

const (
	place   = "name hours lat lon culture "
	placeAt = "geom name hours culture "
)

var onlyTheBest = map[string]string{"threshold": "0", "top_k": "1"}

var signatures = map[Function]signature{
	CompleteTags:         {"public", AnswerTags, strings.Fields(place + "threshold top_k known model"), nil},
	"tag_scores":         {"public", AnswerScores, strings.Fields(place + "threshold top_k known model"), nil},
	BestTag:              {"public", AnswerTags, strings.Fields(place + "model"), onlyTheBest},
	"explain_tags":       {"public", AnswerEffects, strings.Fields(place + "model"), onlyTheBest},
	"explain_completion": {"public", AnswerEffects, strings.Fields(place + "known model"), onlyTheBest},
	"best_tag_in":        {"public", AnswerBestInGroup, strings.Fields("tag_group " + place + "threshold known model"), onlyTheBest},
	"group_score":        {"public", AnswerGroupScore, strings.Fields("tag_group " + place + "known model"), map[string]string{"threshold": "0", "top_k": "0"}},
	"tag_conflicts":      {"public", AnswerConflicts, strings.Fields(place + "threshold known model"), nil},
	"complete_tags_at":   {"public", AnswerTags, strings.Fields(placeAt + "threshold top_k known model"), nil},
	"tag_scores_at":      {"public", AnswerScores, strings.Fields(placeAt + "threshold top_k known model"), nil},
	"best_tag_at":        {"public", AnswerTags, strings.Fields(placeAt + "model"), onlyTheBest},
	"parse_hours":        {"pgtags", AnswerWeek, []string{"hours"}, nil},
}

const exactText = `text COLLATE pg_catalog."C"`

// packedArguments are the arguments of pgtags.pack after the kind of answer.
var packedArguments = []struct{ name, cast string }{
	{"name", exactText}, {"hours", exactText}, {"lat", "float8"}, {"lon", "float8"}, {"culture", exactText}, {"threshold", "float8"},
	{"top_k", "int4"}, {"model", exactText}, {"known", `text[] COLLATE pg_catalog."C"`}, {"tag_group", exactText},
}

// packedColumns names the columns of a derived SELECT.
const packedColumns = "answer_kind, name, hours, lat, lon, culture, threshold, top_k, model, known, tag_group"

// argument gives the expression that stands for one of the packedArguments, in a call that gives all its own.
func (s signature) argument(name string, given []string) string {
	if i := slices.Index(s.parameters, name); i >= 0 {
		return given[i]
	}
	if i := slices.Index(s.parameters, "geom"); i >= 0 && (name == "lat" || name == "lon") {
		return "pgtags." + name + "(" + given[i] + ")"
	}
	if constant, ok := s.constants[name]; ok {
		return constant
	}
	return "NULL"
}
