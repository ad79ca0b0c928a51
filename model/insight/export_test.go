package insight

// For the tests in package insight_test.
const (
	MostWords     = mostWords
	MostNameBytes = mostNameBytes
	FewestPlaces  = fewestPlaces
)
