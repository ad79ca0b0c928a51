// Package model stores and runs the networks that tag places.
//
// Get a Model from Starter or Load, and pass queries to the Scorer that
// NewCPUScorer returns, or device.Open if there may be a GPU. A Queue does that
// for a stream. An answer depends on the query and the model alone: not on the
// batch, the processor or the device.
//
// Package train makes a model, eval measures one, and insight explains one.
// docs/internals/model.md describes the network and the file format.
//
// # Completing a place's tags
//
// Put the tags that a place has in Query.Known. Answer.Tags then holds only the
// additions. Asking again with those added gives none, at any Threshold and TopK.
// Two rules see to that, and neither lets one guess vouch for another:
//
//   - The network scores the place once with each known tag, and a tag gets the
//     lowest of those scores. So a further known tag can only lower a score.
//   - If the known tags are exactly what the same query would give without any,
//     they may be the model's own guess, and nothing is added.
//
// The second rule depends on the threshold. To see the additions at many
// thresholds, ask once for Candidates and call Answer.At.
//
// A model for which ReadsKnown is false scores as if nothing were known, applies
// Threshold and TopK, and then leaves the known tags out.
//
// # Groups
//
// Model.Taxonomy has the model's tree, its groups and each tag's parents. Check a
// group with Taxonomy.Group, and put it in Query.Group. Answer.Tags is then kept to
// that group, so Threshold 0 and TopK 1 give its best tag, unless one is known.
// Answer.GroupScore is the chance of any of its tags; TopK 0 asks for that alone.
// A group's name may also be among Query.Known.
//
// # Conflicts
//
// A query of the Kind Conflicts gives, in Answer.Conflicts, the known tags that
// the name contradicts, each with the tag that it suggests instead. DefaultThreshold suits it.
package model
