//go:build unix && postgis

package e2e

import "testing"

func TestDocsWithPostGIS(t *testing.T) {
	t.Parallel()
	followPage(t, needsPostGIS, readPages(t)[needsPostGIS])
}
