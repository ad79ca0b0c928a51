// Package hours reads opening hours into one canonical week.
//
// [Parse] takes OpenStreetMap's opening_hours grammar and its common slips, plain
// English such as "Mon-Fri 9am-5pm" and nine other languages, minutes from midnight ("1; 540-1020 | 2; ..."),
// and the JSON of Foursquare, Google Places, Yelp and schema.org. A value with
// anything else in it is unreadable as a whole: no part of it is guessed at.
// The files in testdata have examples of each rule below.
//
// # The week
//
// The week is a usual one, without holidays, single dates, comments or last orders. Where hours change with
// the season, it is that of 10 June, or else that of the first open season. Closing at 23:59 is closing at
// midnight, which many formats cannot write. "18:00+" lasts until midnight, and a lone time for one minute.
// Dawn, sunrise, sunset and dusk are 05:30, 06:00, 18:00 and 18:30 everywhere.
//
// # Morning or afternoon
//
// English often leaves out "pm", so "9-5" and "8:00-5:00" end in the afternoon. "11:00-2:00" and "08:00-3:00" end
// in the night, unless an earlier time in the value shows the 12-hour clock. "9-10pm" is unreadable, since it
// could start in either half of the day. A value with a word or sign of another language is on the 24-hour clock.
//
// The other words of a value also show which day an abbreviation is: "ma-vr" starts on a Dutch Monday, and
// "Ma-Sa" on a French Tuesday. "Di", "Do" and "So" are German unless another word says otherwise.
//
// # OpenStreetMap or words
//
// OpenStreetMap gives punctuation a meaning that people do not. A value is read as words from the first sign
// of them, such as "am", "pm", a new line, or a name of a day other than "Mo" to "Su". The two differ in these ways:
//
//   - In OpenStreetMap, a later rule for a day replaces it after ";", and adds to it after "," or "||". In words,
//     it replaces the day if the times overlap, unless it names the same days as the rule before.
//   - In OpenStreetMap, a day that is replaced or closed loses the hours that ran into it from the night before.
//     In words, it keeps those and loses its own night.
//   - Times without days are for every day in OpenStreetMap, and for the days of the rule before in words.
//   - Days without times are open all day in OpenStreetMap, and a value with only closed days is never open.
//     In words, both are unreadable.
//
// # Numbered days
//
// Monday is 0 for Yelp, and 1 for Foursquare, Google and the form in minutes. Sunday is 0 for Google. So a number
// counts as a day only in the exact shape of one of these sources. Likewise, minutes that could be times
// of day, as in "1; 0900-1700", are unreadable.
package hours
