package train

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/vectorize"
)

func TestPilotPrefersATellingWordToACommonOne(t *testing.T) {
	examples := modeltest.Examples(4000)
	for i := range examples {
		if i%4 == 0 {
			examples[i].Place.Name = "Smith " + examples[i].Place.Name
		}
	}
	random := rand.New(rand.NewPCG(1, 0))
	data, err := readTrainingData(t.Context(), modeltest.Stream(examples), Options{}, random)
	if err != nil {
		t.Fatal(err)
	}
	r := newRecipe(len(data.train), len(data.tags), nil)
	prepareExamples(data, r, random)
	e, keys := chooseFeatures(data, r)
	rank := func(word string) int {
		key := new(vectorize.Extractor).Extract(&vectorize.Place{Name: word}).Words[0]
		return slices.IndexFunc(keys, func(k keyCount) bool { return k.key == key })
	}
	if rank("Smith") > rank("Bank") {
		t.Fatal("Smith is not the commoner word")
	}
	var stage string
	if err := rankByPilot(t.Context(), data, *r, e, keys, random, func(p Progress) { stage = p.Stage() }); err != nil {
		t.Fatal(err)
	}
	if rank("Smith") < rank("Bank") || stage != "choosing features" {
		t.Errorf("after %s, Smith has rank %d and Bank %d", stage, rank("Smith"), rank("Bank"))
	}
}
