package insight

import (
	"strings"
	"testing"
)

func TestSplitWords(t *testing.T) {
	for name, want := range map[string]string{
		"Joe's Pizza & Bar":   "Joe's|Pizza|Bar",
		"'t Hoekje, No. 5":    "t|Hoekje|No|5",
		"Cafe\u0301-Bäckerei": "Cafe\u0301|Bäckerei",
		"三菱UFJ銀行新宿支店":         "三菱|UFJ|銀行|新宿|支店",
		"吉野家":                 "吉|野家",
		"らーめん一蘭ホテル":           "らーめん|一蘭|ホテル",
		"ร้านกาแฟ":            "ร้าน|กาแ|ฟ",
		"Joe☕":                "Joe|☕",
		"a\xffb":              "a|b",
		"?!":                  "",
	} {
		var got []string
		for _, word := range splitWords(nil, name) {
			got = append(got, name[word.start:word.end])
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func FuzzSplitWords(f *testing.F) {
	f.Add("Joe's 吉野家 ร้านกาแฟ \xff☕\u0301")
	f.Fuzz(func(t *testing.T, name string) {
		end := 0
		for _, word := range splitWords(nil, name) {
			// Stored words are separated by tabs and line ends.
			if word.start < end || word.end <= word.start || strings.ContainsAny(name[word.start:word.end], " \t\n") {
				t.Fatalf("%q: word %v after %d", name, word, end)
			}
			end = word.end
		}
	})
}
