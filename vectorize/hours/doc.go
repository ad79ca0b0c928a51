// Package hours reads opening hours into one canonical week.
//
// [Parse] takes OpenStreetMap's opening_hours grammar and its common slips, plain
// English such as "Mon-Fri 9am-5pm" and nine other languages, minutes from midnight ("1; 540-1020 | 2; ..."),
// and the JSON of Foursquare, Google Places, Yelp and schema.org. A value with
// anything else in it is unreadable as a whole: no part of it is guessed at.
//
// The week is a usual one, without holidays. Where hours change with the season
// it is that of early June.
package hours
