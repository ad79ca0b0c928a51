package model

import "github.com/pgtags/pgtags/vectorize"

// Query asks for the tags of one place.
type Query struct {
	Place     vectorize.Place
	Threshold float64 // the lowest score wanted
	TopK      int     // the most tags wanted; negative means no limit
}

// ScoredTag is a tag with its probability.
type ScoredTag struct {
	Tag   int32 // indexes Model.Tags
	Score float32
}

// Answer holds the tags with float64(Score) >= Query.Threshold, best first.
type Answer struct {
	Tags            []ScoredTag
	UnreadableHours bool // the hours were given but treated as missing
}

// Scorer answers queries. It is safe for concurrent use.
type Scorer interface {
	// Score writes the answer to queries[i] into answers[i], reusing the
	// capacity of its Tags. It keeps no reference to the queries' strings.
	// A small batch runs on the calling goroutine, a large one on all cores.
	Score(queries []Query, answers []Answer) error
	// Device describes the hardware in use, for logs.
	Device() string
	Close() error
}
