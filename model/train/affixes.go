package train

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The commonest legal forms, which registers hold far more often than maps do. Training
// adds them to names. Scoring consults no list.
var (
	legalEndings = strings.Split("Inc.|Inc|Incorporated|LLC|L.L.C.|LLP|Ltd|Ltd.|Limited|PLC|Corp.|Corporation|Co.|& Co.|Company|Co., Ltd.|"+
		"Pty Ltd|Pvt. Ltd.|Private Limited|Sdn Bhd|GmbH|GmbH & Co. KG|AG|KG|UG (haftungsbeschränkt)|e.K.|GbR|OHG|SARL|S.à r.l.|SAS|S.A.|SA|"+
		"S.r.l.|SRL|S.p.A.|S.n.c.|S.a.s.|S.L.|S.A. de C.V.|S.A.C.|Ltda.|Lda|B.V.|N.V.|AB|AS|A/S|ApS|Oy|Sp. z o.o.|s.r.o.|Kft.|d.o.o.|"+
		"Ltd. Şti.|A.Ş.|ООО|ذ.م.م|株式会社|有限公司|จำกัด|Branch|Filiale|Sucursal|Holdings|Group|Enterprises", "|")
	legalBeginnings = strings.Split("ООО|ИП|ТОВ|АО|PT|CV|Ets|SARL|株式会社|有限会社|(株)|(주)|주식회사|Công ty TNHH|บริษัท|شركة", "|")
)

// nameAffixes adds to names what business registers and chains add: a legal form, a branch's number or a district.
type nameAffixes struct {
	// neutral has the words that say nothing of the kind of place, the commoner ones more often.
	neutral []string
}

// findNameAffixes collects the neutral words: those that end the names of places of many kinds. It leaves out a
// word that is in the name of a tag, or twice in the list of words for kinds of place.
func findNameAffixes(uses wordUses, data *trainingData) *nameAffixes {
	const fewestPlaces, mostAgreement, longestLegalForm = 10, 0.125, 4
	ofKinds := map[string]int{}
	for _, tag := range data.tags {
		for _, word := range lowerWords(tag) {
			ofKinds[word] += 2
		}
	}
	for i := range data.words {
		for _, word := range lowerWords(data.words[i].Place.Name) {
			ofKinds[word]++
		}
	}
	a := &nameAffixes{}
	for _, word := range slices.Sorted(maps.Keys(uses)) {
		u := uses[word]
		if u.last < fewestPlaces || u.chance() > mostAgreement || ofKinds[word] >= 2 {
			continue
		}
		copies := int(math.Sqrt(float64(u.last) / fewestPlaces))
		// A short word that nearly always comes last is likely a legal form. It gets a copy for each real use, so
		// that the network does not tie it to the tags of the places that really have it.
		if utf8.RuneCountInString(word) <= longestLegalForm && u.last >= u.count*3/4 {
			copies = int(u.last)
		}
		a.neutral = append(a.neutral, slices.Repeat([]string{word}, copies)...)
	}
	return a
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// add returns the name with one affix.
func (a *nameAffixes) add(name string, random *rand.Rand) string {
	switch draw := random.Float64(); {
	case draw < 0.35:
		return name + pick(random, []string{" ", " ", ", "}) + pick(random, legalEndings)
	case draw < 0.41:
		return pick(random, legalBeginnings) + " " + name
	case draw < 0.53:
		return name + pick(random, []string{" ", ", "}) + inventedLegalForm(random)
	case draw < 0.56:
		return inventedLegalForm(random) + " " + name
	case draw < 0.7:
		number := strconv.Itoa(1 + random.IntN(pick(random, []int{9, 99, 999, 9999})))
		return name + pick(random, []string{" ", " #", " No. ", " - ", " Nr. ", " N° ", " 0"}) + number
	case draw < 0.94:
		return name + pick(random, []string{" ", " ", " - ", ", ", " / "}) + a.word(random)
	}
	return name + " (" + a.word(random) + ")"
}

// word returns a neutral word, or invents one if the examples have none.
func (a *nameAffixes) word(random *rand.Rand) string {
	if len(a.neutral) == 0 {
		return inventedLegalForm(random)
	}
	return pick(random, a.neutral)
}

// inventedLegalForm stands for the legal forms that neither the lists nor the examples have.
func inventedLegalForm(random *rand.Rand) string {
	const letters = "aaabccdeeefghiijkllmnoopprrsssttuvwyz"
	var form strings.Builder
	dot := pick(random, []string{"", "", "."})
	for range 2 + random.IntN(3) {
		form.WriteByte(letters[random.IntN(len(letters))])
		form.WriteString(dot)
	}
	return form.String()
}
