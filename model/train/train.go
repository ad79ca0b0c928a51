// Package train makes models from labelled places. docs/internals/model.md describes how.
package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	// maxTags keeps a column of free text, given as tags by mistake, from filling memory.
	maxTags      = 20_000
	maxBatchSize = 8192
)

// Options configure Train. The zero value is ready for use.
type Options struct {
	Architecture string // one of model.Architectures; blank is the default
	// Dev chooses the tuned threshold, and when the paper's networks stop. If it is
	// nil, a twentieth of the examples, at most 20,000, are held out for that.
	Dev model.Examples
	// Tree, if set, is kept in the model, and has the groups that examples may leave unlabelled.
	// Otherwise the OwnTree of From serves, if it has any of the tags, or else the starter's,
	// which the model keeps if it has all the tags.
	Tree *tagtree.Tree
	// Brands, if set, are names that have their tags wherever they are found, or throughout their
	// culture. Words are what each kind of place is called. Only the default network reads them.
	Brands, Words model.Examples
	// Seed decides all that is random. The same examples, options and kind of
	// processor give the same file, whatever the number of cores.
	Seed              uint64
	Epochs, BatchSize int // 0 suits the architecture and the number of examples
	// From, if set, is a default network whose name features are the starting point.
	From *model.Model
	// Checkpoint, if set, is a file in which the default network keeps its state
	// as it goes, and from which it resumes. The caller removes it.
	Checkpoint string
	// Attribution and Command are stored in the model's Info.
	Attribution, Command string
	// Profiled, if set, is called once the examples have been read.
	Profiled func(model.Profile)
	// Progress, if set, is called after each batch. Both run on Train's goroutine.
	Progress func(Progress)
}

// Progress reports on training.
type Progress struct {
	Epoch, Epochs int     // Epoch counts from 1; it is 0 in a pilot run that chooses features
	Done, Total   int     // examples in this epoch
	Loss          float64 // the mean for an example, so far in this epoch
}

// Stage names the epoch for a person.
func (p Progress) Stage() string {
	if p.Epoch == 0 {
		return "choosing features"
	}
	return fmt.Sprintf("epoch %d of %d", p.Epoch, p.Epochs)
}

// Train makes a model from the examples that have a name.
func Train(ctx context.Context, examples model.Examples, options Options) (*model.Model, error) {
	name, err := options.check()
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(options.Seed, 0))
	data, err := readTrainingData(ctx, examples, options, random)
	if err != nil {
		return nil, err
	}
	profile := profileOf(data)
	if options.Profiled != nil {
		options.Profiled(profile)
	}
	parts := model.Parts{Tags: data.tags, Tree: data.tree, OwnCultures: data.cultures, Info: model.Info{
		Architecture: name, Attribution: options.Attribution, Command: options.Command,
		Examples: len(data.train), Profile: profile, Threshold: model.DefaultThreshold,
	}}
	if from := options.From; from != nil && !strings.Contains(options.Attribution, from.Info().Attribution) {
		parts.Info.Attribution = strings.TrimSpace(options.Attribution + " Name features: " + from.Info().Attribution)
	}
	var result trained
	switch body := arch.New(name).(type) {
	case *arch.Default:
		result, err = trainDefault(ctx, data, options, random)
	case *arch.Neighbour:
		result, err = trainNeighbour(ctx, data)
	case *arch.Paper:
		result, err = trainPaper(ctx, body.System, data, options, random)
	}
	if err != nil {
		return nil, err
	}
	parts.Body, parts.Info.Epochs = result.body, result.epochs
	m, err := model.New(parts)
	if err != nil {
		return nil, fmt.Errorf("quantise: %w", err)
	}
	if parts.TypicalWords, err = insight.FindTypicalWords(m, data.train); err != nil {
		return nil, err
	}
	if err := scoreDev(ctx, &parts.Info, m, result.float, data); err != nil {
		return nil, err
	}
	return model.New(parts)
}

// trained is what training an architecture gives.
type trained struct {
	body   arch.Body
	epochs int
	float  floatNetwork // nil if the body is no network
}

// floatNetwork is a network before quantising.
type floatNetwork interface {
	// logits calls use with those of each example, which it may overwrite.
	logits(examples []dataset.Row, use func(*dataset.Row, []float32)) error
}

// check finds what is wrong with the options before any row is read.
func (o *Options) check() (architecture string, err error) {
	name := cmp.Or(strings.ToLower(o.Architecture), arch.DefaultName)
	switch {
	case arch.New(name) == nil:
		err = fmt.Errorf("%.60q is not an architecture; there are %s", o.Architecture, strings.Join(model.Architectures(), ", "))
	case o.Epochs < 0:
		err = fmt.Errorf("cannot train for %d epochs", o.Epochs)
	case o.BatchSize < 0 || o.BatchSize > maxBatchSize:
		err = fmt.Errorf("a batch has from 1 to %d rows, not %d", maxBatchSize, o.BatchSize)
	case name != arch.DefaultName && (o.From != nil || o.Checkpoint != ""):
		err = fmt.Errorf("only the default network can start from another model or keep a checkpoint, not %s", name)
	case name != arch.DefaultName && (o.Brands != nil || o.Words != nil):
		err = fmt.Errorf("only the default network learns from brands and words, not %s", name)
	case o.From != nil && o.From.Info().Architecture != arch.DefaultName:
		err = fmt.Errorf("the model to start from must be a default network, not %s", o.From.Info().Architecture)
	default:
		return name, nil
	}
	return "", err
}

// trainingData numbers tags by their place in tags. Dev may have further ones.
type trainingData struct {
	train, dev    []dataset.Row
	brands, words []dataset.Row
	tags          []string

	cultures                vectorize.OwnCultures
	tree                    *tagtree.Tree   // the model's; may be nil
	taxonomy, forUnlabelled *model.Taxonomy // as the model will have them
	devReader               *dataset.Reader

	// prepareExamples sets these for the default network.
	substitutes *substitutes
	affixes     *nameAffixes
	listRows    []*dataset.Row // the brands and words, each as often as an epoch shows it
	teacherTags []int32        // the tags that a teacher may have added
	invented    []trainingCase // shown once in each epoch
}

func readTrainingData(ctx context.Context, train model.Examples, options Options, random *rand.Rand) (*trainingData, error) {
	tree := options.Tree
	if tree == nil && options.From != nil {
		tree = options.From.OwnTree()
	}
	reader := dataset.NewReader(cmp.Or(tree, model.StarterTree()))
	examples, err := reader.ReadNamed(ctx, train)
	if err != nil {
		return nil, err
	}
	data := &trainingData{train: examples, tags: dataset.SortTags(examples, reader.Tags)}
	switch {
	case len(examples) == 0:
		return nil, errors.New("there are no places with a name to train on")
	case len(data.tags) == 0:
		return nil, errors.New("no place has a tag to train on")
	case len(data.tags) > maxTags:
		return nil, fmt.Errorf("there are %d different tags, and a model takes at most %d", len(data.tags), maxTags)
	}
	if data.cultures, err = findOwnCultures(examples); err != nil {
		return nil, err
	}
	if err := resolveCultures(&data.cultures, examples); err != nil {
		return nil, fmt.Errorf("%w, though nearly all the others are", err)
	}
	if tree != nil && !slices.ContainsFunc(data.tags, tree.Has) {
		if options.Tree != nil {
			return nil, fmt.Errorf("the tree has none of the tags, such as %.60q", data.tags[0])
		}
		tree = nil
	}
	data.tree = cmp.Or(tree, model.DefaultTree(data.tags))
	data.taxonomy = model.NewTaxonomy(data.tags, cmp.Or(data.tree, new(tagtree.Tree)))
	data.forUnlabelled = model.NewTaxonomy(data.tags, cmp.Or(tree, model.StarterTree()))
	if err := reader.CheckGroups(data.forUnlabelled); err != nil {
		return nil, err
	}
	data.devReader = dataset.NewReaderFor(data.tags, data.forUnlabelled)
	shuffle(examples, random)
	if data.brands, err = readVocabulary(ctx, options.Brands, dataset.Brand, data); err != nil {
		return nil, fmt.Errorf("brands: %w", err)
	}
	if data.words, err = readVocabulary(ctx, options.Words, dataset.Word, data); err != nil {
		return nil, fmt.Errorf("words: %w", err)
	}

	const devShare, mostHeldOut, fewestHeldOut = 20, 20_000, 50
	if options.Dev != nil {
		if data.dev, err = data.devReader.ReadNamed(ctx, options.Dev); err != nil {
			return nil, fmt.Errorf("dev: %w", err)
		}
		if err := resolveCultures(&data.cultures, data.dev); err != nil {
			return nil, fmt.Errorf("dev: %w", err)
		}
		if len(data.dev) == 0 {
			return nil, errors.New("dev has no places with a name")
		}
	} else if heldOut := min(len(examples)/devShare, mostHeldOut); heldOut >= fewestHeldOut {
		data.dev, data.train = examples[:heldOut], examples[heldOut:]
	}
	return data, nil
}

func shuffle[T any](examples []T, random *rand.Rand) {
	random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
}
