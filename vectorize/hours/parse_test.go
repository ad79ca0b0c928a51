package hours_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/pgtags/pgtags/internal/test/seeded"
	"github.com/pgtags/pgtags/vectorize/hours"
)

var dayNames = []string{"Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"}

// describe writes a week as strict OpenStreetMap hours, with one rule for each span of each day.
func describe(week *hours.Week) string {
	var rules []string
	for start, end := range week.Spans() {
		for start < end {
			day := start / hours.MinutesPerDay
			midnight := day * hours.MinutesPerDay
			stop := min(end, midnight+hours.MinutesPerDay)
			rules = append(rules, fmt.Sprintf("%s %s-%s", dayNames[day], clock(start-midnight), clock(stop-midnight)))
			start = stop
		}
	}
	if rules == nil {
		return "off"
	}
	return strings.Join(rules, ", ")
}

func clock(minutes int) string { return fmt.Sprintf("%02d:%02d", minutes/60, minutes%60) }

func mustParse(t rapid.TB, text string) *hours.Week {
	t.Helper()
	week := new(hours.Week)
	if !hours.Parse(text, week) {
		t.Errorf("%q is unreadable", text)
	}
	return week
}

// All values in this file are invented.
func TestRulesGiveTheseMinutes(t *testing.T) {
	for text, want := range map[string]string{
		"Tu 09:15-17:45":                             "Tu 09:15-17:45",
		"Tu 09:00-12:00,14:00-18:00":                 "Tu 09:00-12:00, Tu 14:00-18:00",
		"Sa-Mo 10:00-11:00":                          "Mo 10:00-11:00, Sa 10:00-11:00, Su 10:00-11:00",
		"Su 22:00-03:00":                             "Mo 00:00-03:00, Su 22:00-24:00",
		"Fr 20:00-26:00":                             "Fr 20:00-24:00, Sa 00:00-02:00",
		"Su 24:00-02:00":                             "Mo 00:00-02:00",
		"We 00:00-00:00":                             "We 00:00-24:00",
		"We":                                         "We 00:00-24:00",
		"We 19:00+":                                  "We 19:00-24:00",
		"Su 9:45, 11:15":                             "Su 09:45-09:46, Su 11:15-11:16",
		"Mo,Tu 09:00-17:00; Tu 10:00-11:00":          "Mo 09:00-17:00, Tu 10:00-11:00",
		"Mo 09:00-12:00, Mo 14:00-15:00":             "Mo 09:00-12:00, Mo 14:00-15:00",
		"Mo 09:00-17:00; Mo 12:00-13:00 off":         "Mo 09:00-12:00, Mo 13:00-17:00",
		"Fr 20:00-02:00; Sa 10:00-11:00":             "Fr 20:00-24:00, Sa 10:00-11:00",
		"Fr 20:00-02:00, Sa 10:00-11:00":             "Fr 20:00-24:00, Sa 00:00-02:00, Sa 10:00-11:00",
		"Mo 09:00-12:00 || Tu 09:00-10:00 || off":    "Mo 09:00-12:00, Tu 09:00-10:00",
		"Mo sunrise-(sunset-01:30)":                  "Mo 06:00-16:30",
		"Nov-Mar Mo 10:00-11:00; Apr-Oct Mo 8:00-20": "Mo 08:00-20:00",
		"Dec 15-Mar 15 Mo 10:00-11:00":               "Mo 10:00-11:00",
		"week 40-50 Mo 10:00-11:00":                  "Mo 10:00-11:00",
		"closed":                                     "off",
	} {
		if got := describe(mustParse(t, text)); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestSpellingsOfOneWeekAreEqual(t *testing.T) {
	for strict, spellings := range map[string][]string{
		"Mo-Fr 09:00-17:00": {
			"mo-fr 9:00-17:00", "MO - FR: 09.00 – 17.00", "Mon-Fri 9am-5pm", "Monday to Friday, 9 a.m. to 5 P.M.", "Mo-Fr 9-5",
			"Mon-Fri 9:00-5:00", "9am-5pm Mon-Fri", "weekdays 0900-1700", "Open Mon thru Fri from 9 until 5pm.", "Mo.-Fr. 9-17 Uhr",
			"lundi au vendredi 9h-17h00", "Пн-Пт 09:00-17:00", "月～金 ９：００～１７：００", "Mo-Fr ٠٩:٠٠-١٧:٠٠", "Mo-Fr 09:00:00-17:00:00",
			"Mo,Tu & We/Th+Fr 9-17", "09:00-17:00; Sa,Su off", "daily 9-5, closed weekends", "9-17 closed on Sat and Sun",
			"Mon-Fri:\u00a09:00\u202fAM – 5:00\u202fPM\r\nSat-Sun: Closed", `Mo-Fr 09:00-17:00 "ring; wait"; Sa "by appointment"`,
			"Mo-Fr,PH 09:00-17:00; PH -1 day off; SH Mo-Fr off; Sa[1] 10:00-12:00; Su unknown",
			"Mo-Fr 09:00-17:00; Jun 10,Dec 24-26,easter off; 2021 Jan-Dec off; Aug off", "Apr-Sep: Mo-Fr 9-17", "Mo-Fr Apr-Sep 9-17",
			"Mo-Sa 09:00-17:00; Sa, Jan 01 off",
		},
		"Mo-Su 00:00-24:00":              {"24/7", "24h", "24", "24x7", "7/24", "24-7", "Open 24 hours", "every day all day", "00:00-00:00"},
		"Mo 11:30-14:00,17:00-22:00":     {"Mo 11:30am-2pm, 5-10pm", "Mo 11:30-2 & 5-10", "Mo 11h30-14h / 17h-22h", "Mo 11:30-14:00 17:00-22:00"},
		"Mo 09:00-17:00, Sa 10:00-14:00": {"Mon 9-5 Sat 10-2", "9am-5pm Mon, 10am-2pm Sat", "Mon 9am-5pm | Sat 10am-2pm"},
		"Fr 12:00-24:00":                 {"Fri noon-midnight", "Fri 12pm-12am", "Fri 12pm-12", "Fr 12-24", "Fr 12:00-late"},
		"Fr 21:00-02:00":                 {"Fri 9pm-2am", "Fri 9-2am", "Fri 9pm-2", "Fr 21-2", "Fr 21:00-2:00"},
		"Fr 11:00-02:00":                 {"Fr 11:00-2:00"},
		"Fr 08:00-03:00":                 {"Fr 08:00-3:00"},
	} {
		want := mustParse(t, strict)
		for _, text := range spellings {
			if got := mustParse(t, text); *got != *want {
				t.Errorf("%q gives %q, want %q", text, describe(got), strict)
			}
		}
	}
}

func TestGarbageIsUnreadable(t *testing.T) {
	for _, text := range []string{
		"", " ", ";", "-", "?", "yes", "n/a", "by appointment", `"by appointment"`, "unknown", "PH off", "Dec 25 off", "Sa[1] 10:00-12:00",
		"7", "4.50", "1-5", "12345", "555-1234", "+49 30 1234567", "2019-2020", "2000-2015", "2020-12-01", "01.05.2020", "01.05-30.09",
		"1/2", "https://example.com/hours", "Mo-Fr 09:00-", "Mo-Fr 09:60-17:00", "Mo-Fr 25:00-26:00", "Mo-Fr 09:00-49:00", "Mo-Fr 9:0-17:00",
		"Mo-Fr 14am-5pm", "Mo-We-Fr 09:00-17:00", "Mo-Fr 09:00-12:00-17:00", "Mo-Fr 09:00-17:00 unless it rains", "Ma-Do 09:00-17:00",
		"9am-5pm Mon-Fri 10am-2pm Sat", `Mo 09:00-17:00 "ring`, "Mo[1 09:00-17:00", "Mo 09:00-17:00\x00", "Mo \xff", "{}", "every",
		"Mo " + strings.Repeat("09:00-10:00,", 25),
	} {
		week := *mustParse(t, "24/7")
		if hours.Parse(text, &week) || week != (hours.Week{}) {
			t.Errorf("%q was read as %q", text, describe(&week))
		}
	}
}

func TestWeekAgreesWithAListOfMinutes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want [hours.MinutesPerWeek]bool
		var rules []string
		for range rapid.IntRange(1, 6).Draw(t, "rules") {
			day := rapid.IntRange(0, 6).Draw(t, "day")
			start := rapid.IntRange(0, hours.MinutesPerDay-1).Draw(t, "start")
			length := rapid.IntRange(1, hours.MinutesPerDay).Draw(t, "length")
			state := rapid.SampledFrom([]string{"", " off"}).Draw(t, "state")
			rules = append(rules, fmt.Sprintf("%s %s-%s%s", dayNames[day], clock(start), clock((start+length)%hours.MinutesPerDay), state))
			for i := range length {
				want[(day*hours.MinutesPerDay+start+i)%hours.MinutesPerWeek] = state == ""
			}
		}
		for last := hours.MinutesPerDay - 1; last < hours.MinutesPerWeek; last += hours.MinutesPerDay {
			want[last] = want[last] || want[last-1] // 23:59 is midnight
		}
		week := mustParse(t, strings.Join(rules, ", "))

		var got [hours.MinutesPerWeek]bool
		for start, end := range week.Spans() {
			copy(got[start:], slices.Repeat([]bool{true}, end-start))
		}
		if got != want {
			t.Fatalf("%q gives %q", rules, describe(week))
		}
		if again := mustParse(t, week.String()); *again != *week {
			t.Fatalf("%q reads back as %q", week, again)
		}
		from := rapid.IntRange(0, hours.MinutesPerWeek).Draw(t, "from")
		to := rapid.IntRange(from, hours.MinutesPerWeek).Draw(t, "to")
		open := len(slices.DeleteFunc(want[from:to], func(open bool) bool { return !open }))
		if got := week.OpenMinutes(from, to); got != open {
			t.Fatalf("OpenMinutes(%d, %d) = %d, want %d", from, to, got, open)
		}
	})
}

var samples = []string{
	"24/7",
	"Mo-Su 10:30-22:15",
	"Mo-Fr 08:15-12:00,14:00-18:00; Sa 09:00-13:00; PH off",
	"Monday to Friday 9am-5pm, closed weekends",
	"Nov 01-Mar 15: Пн-Пт sunrise-(sunset-01:00) \"dry days\"",
	"ask at the bar",
	"1; 540-1020 | 2; 540-1020 | 3; 540-720, 840-1080 | 5; 1200-120",
}

func TestParseDoesNotAllocate(t *testing.T) {
	var week hours.Week
	for _, text := range samples {
		if n := testing.AllocsPerRun(10, func() { hours.Parse(text, &week) }); n != 0 {
			t.Errorf("%q: %v allocations", text, n)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range slices.Concat(readCases(f, "english"), readCases(f, "minutes")) {
		f.Add(c.text)
	}
	for _, text := range samples {
		f.Add(text)
	}
	f.Fuzz(checkAnyText)
}

func checkAnyText(t *testing.T, text string) {
	var week hours.Week
	if !hours.Parse(text, &week) && week != (hours.Week{}) {
		t.Fatalf("%q is unreadable but left %q", text, describe(&week))
	}
	if again := mustParse(t, week.String()); *again != week {
		t.Fatalf("%q gives %q, which reads back as %q", text, describe(&week), describe(again))
	}
}

func BenchmarkParse(b *testing.B) {
	var week hours.Week
	for i, text := range samples {
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			for b.Loop() {
				hours.Parse(text, &week)
			}
		})
	}
}
