package geo_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/vectorize/geo"
)

var cultures = map[string][]string{
	"":   {"", " \t\u00a0"},
	"JP": {"JP", "jp", "jpn", "Japan", " JAPAN\n", "ja-JP", "ja_jp", "JA-JP", "ja_JP.UTF-8", "ja-JP-u-ca-japanese"},
	"GB": {"UK", "uk", "U.K.", "GBR", "the United Kingdom", "Scotland", "en-GB", "en_UK"},
	"US": {"USA", "United States", "United States of America", "en-US", "es_US", "PR", "Puerto Rico"},
	"BR": {"pt_BR", "Brazil"},
	"TW": {"zh-Hant-TW", "zh_TW", "Taiwan"},
	"PH": {"fil-PH"},
	"DE": {"deu", "de_DE@euro", "de-DE-1996"},
	"AR": {"ar"},
	"SV": {"sv"},
	"NA": {"NA"},
	"CI": {"Côte d’Ivoire", "COTE D'IVOIRE", "Co\u0302te d'Ivoire", "Ivory Coast"},
	"TR": {"Türkiye", "turkiye", "Turkey"},
	"KR": {"South Korea", "Korea, Republic of"},
	"KN": {"St. Kitts and Nevis", "Saint Kitts & Nevis", "St Kitts & Nevis"},
	"BS": {"Bahamas", "The Bahamas"},
	"GE": {"Georgia"},
	"NL": {"Netherlands", "The Netherlands"},
}

func TestParseCulture(t *testing.T) {
	for want, texts := range cultures {
		for _, text := range texts {
			if got, err := geo.ParseCulture(text); err != nil || got.String() != want {
				t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
			}
			if n := testing.AllocsPerRun(5, func() { _, _ = geo.ParseCulture(text) }); n != 0 {
				t.Errorf("%q: %v allocations", text, n)
			}
		}
	}
}

func TestEveryCountryIsItsOwnCulture(t *testing.T) {
	countries := geo.Countries()
	if len(countries) < 195 || !slices.IsSorted(countries) {
		t.Fatalf("Countries() = %v", countries)
	}
	for _, want := range countries {
		for _, text := range []string{want.String(), "en-" + want.String()} {
			if got, err := geo.ParseCulture(text); got != want {
				t.Errorf("%q: got %q, %v", text, got, err)
			}
		}
	}
}

func TestOtherTextIsRefusedWithAHint(t *testing.T) {
	const general = "a full locale (ja-JP)"
	for text, hint := range map[string]string{
		"ja": "as in ja-JP", "EN": "as in en-US", "el": "as in el-GR", "zh-Hant": general, "es-419": general,
		"Japanese": general, "UN": general, "ZZ": general, "en-ZZ": general, "392": general, "US-CA": general, "-JP": general,
		"J-P": general, "en-US-GB": general, "en-US,fr-FR": general, "en-US.fr-FR,": general, "...": general, "\xff": general,
		strings.Repeat("é", 1<<20): general,
	} {
		_, err := geo.ParseCulture(text)
		refusal, ok := errors.AsType[*geo.CultureError](err)
		if !ok || !strings.Contains(refusal.Hint, hint) || len(err.Error()) > 200 {
			t.Errorf("%.20q: got %+v, want a short error with the hint %q", text, refusal, hint)
		}
	}
}

func FuzzParseCulture(f *testing.F) {
	for _, texts := range cultures {
		f.Add(texts[len(texts)-1])
	}
	countries := geo.Countries()
	f.Fuzz(func(t *testing.T, text string) {
		country, err := geo.ParseCulture(text)
		if taken := err == nil && strings.TrimSpace(text) != ""; taken != slices.Contains(countries, country) {
			t.Fatalf("%q: got %q, %v", text, country, err)
		}
	})
}

func BenchmarkParseCulture(b *testing.B) {
	for _, text := range []string{"JP", "ja-JP", "United Kingdom"} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				_, _ = geo.ParseCulture(text)
			}
		})
	}
}
