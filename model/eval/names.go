package eval

import (
	"hash/maphash"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/pgtags/pgtags/model"
)

// NameSet holds the names of a training set as hashes, 8 bytes a row. Letter case,
// spacing and Unicode form do not tell names apart.
type NameSet struct {
	seed   maphash.Seed
	hashes []uint64 // sorted
}

// ReadNames collects the names of a stream.
func ReadNames(examples model.Examples) (*NameSet, error) {
	set := &NameSet{seed: maphash.MakeSeed()}
	for e, err := range examples {
		if err != nil {
			return nil, err
		}
		set.hashes = append(set.hashes, set.hash(e.Place.Name))
	}
	slices.Sort(set.hashes)
	set.hashes = slices.Compact(set.hashes)
	return set, nil
}

// Has reports whether the set holds a name.
func (s *NameSet) Has(name string) bool {
	_, found := slices.BinarySearch(s.hashes, s.hash(name))
	return found
}

func (s *NameSet) hash(name string) uint64 {
	folded := cases.Fold().String(norm.NFKC.String(name))
	return maphash.String(s.seed, strings.Join(strings.Fields(folded), " "))
}
