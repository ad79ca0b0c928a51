package vectorize

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "github.com/pgtags/pgtags/internal/test/seeded"
)

func nameKeys(name string) []uint32 {
	return new(Extractor).Extract(&Place{Name: name}).Name
}

func TestSpellingsOfOneNameAgree(t *testing.T) {
	for _, spellings := range [][]string{
		{"Joe's Diner", "  JOE’S \t\n DINER ", "Ｊｏｅ＇ｓ　Ｄｉｎｅｒ", "Joe's\u00a0Di\u00adner", "\ufeff𝐉𝐨𝐞's Diner"},
		{"Café", "CAFE\u0301", "café", "Cafe"},
		{"Straße", "STRASSE", "STRAẞE"},
		{"Kırtasiye", "KIRTASİYE"},
		{"Аптека", "АПТЕКА", "Apteka", "Апте\u0301ка"},
		{"Пятёрочка", "Пятерочка"},
		{"Oja", "\u1ecc\u0300jà"},
		{"صيدلية", "صَيْدَلِيَّة", "صيـــدلية"},
		{"לחם", "לֶחֶם"},
		{"Отель Ъ Парк", "Otel Park"},
		{"οδος", "ΟΔΟΣ", "Οδός", "odos"},
		{"ラーメン ガスト", "ﾗｰﾒﾝ ｶﾞｽﾄ", "ラーメン カ\u3099スト"},
		{"약국", "\u110b\u1163\u11a8\u1100\u116e\u11a8"},
		{"مطعم", "\ufee3\ufec4\ufecc\ufee2", "\u200fمطعم"},
		{"Phở", "PHO\u031b\u0309", "Pho\u0309\u031b"},
	} {
		for _, spelling := range spellings[1:] {
			if !slices.Equal(nameKeys(spelling), nameKeys(spellings[0])) {
				t.Errorf("%+q and %+q have different features", spelling, spellings[0])
			}
		}
	}
}

func TestDifferentNamesDiffer(t *testing.T) {
	for _, pair := range [][2]string{{"bar", "bra"}, {"ab cd", "cd ab"}, {"銀行", "銀座"}, {"🍕", "🍔"}, {"कम", "काम"}} {
		if slices.Equal(nameKeys(pair[0]), nameKeys(pair[1])) {
			t.Errorf("%q and %q have the same features", pair[0], pair[1])
		}
	}
}

func TestSpellingInASCIICutsNothing(t *testing.T) {
	start := strings.Repeat("щ", maxNameCharacters-2)
	if slices.Equal(nameKeys(start+" a"), nameKeys(start+" b")) {
		t.Error("the last character does not count")
	}
	for r, spelling := range romanizations() {
		if len(spelling) > longestSpelling {
			t.Errorf("%q takes %d letters", rune(r), len(spelling))
		}
	}
}

// checkName requires the cached path to agree with the Unicode tables, and the work to be bounded.
func checkName(t rapid.TB, name string) {
	name = name[:min(len(name), maxNameBytes)]
	var each, whole normalizer
	whole.normalizeWhole(name)
	if each.normalizeEach(name) {
		cut := func(text []character) []character { return text[:min(len(text), 1+maxNameCharacters)] }
		if !slices.Equal(cut(each.text), cut(whole.text)) {
			t.Fatalf("%+q: the cache gives %x, the tables %x", name, each.text, whole.text)
		}
	}
	if keys := nameKeys(strings.Repeat(name, 50)); len(keys) > MaxNameKeys {
		t.Fatalf("%+q repeated has %d keys", name, len(keys))
	}
}

func TestCachedNormalizationMatchesUnicode(t *testing.T) {
	for r := range rune(len(characters)) {
		if utf8.ValidRune(r) {
			var each, whole normalizer
			name := "e" + string(r) + "ᄀ" + string(r)
			if whole.normalizeWhole(name); each.normalizeEach(name) && !slices.Equal(each.text, whole.text) {
				t.Fatalf("%+q: the cache gives %x, the tables %x", name, each.text, whole.text)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) { checkName(t, rapid.String().Draw(t, "name")) })
}

func FuzzName(f *testing.F) {
	for _, name := range []string{"", "é,é,", "\xff\xfe", "ﷺ", "щщ ь", "a" + strings.Repeat("\u0301", 100), "ΐİß㍿", "ร้านก๋วยเตี๋ยว"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) { checkName(t, name) })
}
