// Package seeded makes the property tests of a package that imports it try the same cases on
// every run. The flag -rapid.seed chooses others, and 0 a random seed.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // defines the flag
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
