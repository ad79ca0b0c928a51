// Package vectorize turns a place into the features that a model reads. The
// same code serves training and scoring.
//
// NewPlace checks the inputs. An Extractor then gives the Features of a Place:
// 32-bit keys for the pieces of its name, for its map cells and for its opening
// hours, and its country. A model looks each key up in its own dictionary and
// ignores those that it lacks, so this package knows nothing of weights.
//
// Model files hold these keys. Any change to them needs a new FeatureVersion.
package vectorize
