package paper

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/pgtags/pgtags/internal/test/seeded"
	"github.com/pgtags/pgtags/vectorize"
)

func placeOf(t *testing.T, hours string, lat, lon float64, culture string) *vectorize.Place {
	t.Helper()
	place, err := vectorize.NewPlace("Noodle Bar", hours, &lat, &lon, culture)
	if err != nil {
		t.Fatal(err)
	}
	return &place
}

// eachEncoder runs a test on encoders that know France and Japan.
func eachEncoder(t *testing.T, test func(*testing.T, *Encoder)) {
	places := slices.Repeat([]*vectorize.Place{placeOf(t, "", 0, 0, "FR"), placeOf(t, "", 0, 0, "JP")}, minCountryCount)
	for _, system := range Systems() {
		t.Run(system.Architecture, func(t *testing.T) {
			encoder, err := LearnEncoder(system, slices.Values(places))
			if err != nil {
				t.Fatal(err)
			}
			test(t, encoder)
		})
	}
}

func sameInputs(e *Encoder, first, second *vectorize.Place) bool {
	var a, b Inputs
	var scratch vectorize.PaperExtractor
	e.Encode(&a, first, &scratch)
	e.Encode(&b, first, &scratch) // to be replaced
	e.Encode(&b, second, &scratch)
	return slices.EqualFunc(a.Sequences[:], b.Sequences[:], slices.Equal) && slices.Equal(a.Features, b.Features) && slices.Equal(a.Values, b.Values)
}

func TestCultureReplacesTheCountry(t *testing.T) {
	eachEncoder(t, func(t *testing.T, e *Encoder) {
		paris, tokyo := placeOf(t, "", 48.86, 2.35, ""), placeOf(t, "", 35.68, 139.76, "")
		if sameInputs(e, paris, tokyo) == e.System.Country {
			t.Error("the position should matter exactly when the system reads the country")
		}
		if !sameInputs(e, placeOf(t, "", 48.86, 2.35, "JP"), tokyo) {
			t.Error("Paris through Japanese eyes differs from Tokyo")
		}
		if !sameInputs(e, placeOf(t, "", 48.86, 2.35, "PE"), &vectorize.Place{Name: paris.Name}) {
			t.Error("an unknown culture differs from no location")
		}
	})
}

func TestOnlyTheWeekMatters(t *testing.T) {
	eachEncoder(t, func(t *testing.T, e *Encoder) {
		with := func(hours string) *vectorize.Place { return placeOf(t, hours, 0, 0, "") }
		for _, spelling := range []string{"Tu 9:00-17:00; Mo 09:00-12:00,12:00-17:00", "Monday - Tuesday 9am-5pm"} {
			if !sameInputs(e, with("Mo-Tu 09:00-17:00"), with(spelling)) {
				t.Errorf("the spelling %q changes the inputs", spelling)
			}
		}
		if sameInputs(e, with("Mo-Tu 09:00-17:00"), with("Mo-Tu 09:00-18:00")) != (e.System.Hours == Unread) {
			t.Error("the hours should matter exactly when the system reads them")
		}
		if !sameInputs(e, with("ask the owner"), with("")) {
			t.Error("unreadable hours differ from none")
		}
		for hours, want := range map[string]bool{"ask the owner": true, " ": false, "24/7": false} {
			if got := e.Encode(new(Inputs), with(hours), new(vectorize.PaperExtractor)); got != want {
				t.Errorf("unreadable(%q) = %v", hours, got)
			}
		}
	})
}

func TestInputsStayWithinTheirShape(t *testing.T) {
	rule := rapid.StringMatching(`(Mo|Tu-Fr|Sa|Su|Mo-Su) [01]\d:[0-5]\d-([01]\d:[0-5]\d|24:00)`)
	eachEncoder(t, func(t *testing.T, e *Encoder) {
		rapid.Check(t, func(t *rapid.T) {
			hours := strings.Join(rapid.SliceOfN(rule, 0, 8).Draw(t, "rules"), ", ")
			place := vectorize.Place{Name: rapid.StringN(0, 200, -1).Draw(t, "name"), Hours: hours, Lat: 48.86, Lon: 2.35, HasPosition: true}
			var in Inputs
			e.Encode(&in, &place, new(vectorize.PaperExtractor))

			shape := e.Shape()
			outside := func(items []int32, limit int) bool {
				return slices.ContainsFunc(items, func(item int32) bool { return item < 0 || int(item) >= limit })
			}
			for k, tokens := range append(shape.Tokens, 0, 0)[:len(in.Sequences)] {
				if len(in.Sequences[k]) > vectorize.SequenceLength || outside(in.Sequences[k], tokens) {
					t.Fatalf("sequence %d = %v", k, in.Sequences[k])
				}
			}
			distinct := len(slices.Compact(slices.Sorted(slices.Values(in.Features))))
			if distinct != len(in.Values) || distinct > MaxFeatures || outside(in.Features, shape.Features) ||
				slices.ContainsFunc(in.Values, func(value float32) bool { return !(value >= -1 && value <= 1) }) {
				t.Fatalf("features = %v, values = %v", in.Features, in.Values)
			}
		})
	})
}
