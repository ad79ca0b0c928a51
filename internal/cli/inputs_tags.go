package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
)

// A model scores 0 on tags that it lacks, which says nothing about its quality. The checks here wrap a stream of
// examples, and end it with an error if its tags cannot match.

// requireKnownTags fails unless some tag of the examples is one of a model's.
func requireKnownTags(examples model.Examples, modelTags []string) model.Examples {
	if examples == nil {
		return nil
	}
	return func(yield func(model.Example, error) bool) {
		matched, sample := false, ""
		for example, err := range examples {
			if !yield(example, err) || err != nil {
				return
			}
			if !matched && len(example.Tags) > 0 {
				sample = example.Tags[0]
				matched = slices.ContainsFunc(example.Tags, func(tag string) bool { return slices.Contains(modelTags, tag) })
			}
		}
		if !matched {
			yield(model.Example{}, fmt.Errorf("none of the places' tags, such as %.60q, is known to the model, whose tags are such as %q: "+
				"give the model that was trained on these tags", sample, modelTags[0]))
		}
	}
}

// requireSharedTags fails unless each part has a tag in common with the first, in whatever order they are read. A part may be nil.
func requireSharedTags(parts ...*model.Examples) {
	finished := make([]map[string]bool, len(parts))
	for i, part := range parts {
		examples := *part
		if examples == nil {
			continue
		}
		*part = func(yield func(model.Example, error) bool) {
			tags := map[string]bool{}
			for example, err := range examples {
				if !yield(example, err) || err != nil {
					return
				}
				for _, tag := range example.Tags {
					if !tags[tag] {
						tags[strings.Clone(tag)] = true
					}
				}
			}
			finished[i] = tags
			if err := checkShared(finished[0], finished[1:]); err != nil {
				yield(model.Example{}, err)
			}
		}
	}
}

func checkShared(training map[string]bool, others []map[string]bool) error {
	for _, other := range others {
		tags := slices.Sorted(maps.Keys(other))
		if len(training) > 0 && len(tags) > 0 && !slices.ContainsFunc(tags, func(tag string) bool { return training[tag] }) {
			return fmt.Errorf("the places to train on and those to score have no tag in common: the first have such tags as %.60q, the others %.60q",
				slices.Min(slices.Collect(maps.Keys(training))), tags[0])
		}
	}
	return nil
}
