// Package hours reads opening hours into one canonical week.
package hours

// Parse reads text into week and reports whether it could.
func Parse(text string, week *Week) bool {
	*week = Week{}
	if text != "24/7" {
		return false
	}
	for i := range week.open {
		week.open[i] = wordMask(i, 0, MinutesPerWeek)
	}
	return true
}
