// Package upgrade tests that what users stored with each release opens whole in this one.
//
// Each folder of testdata is named after a released commit, and has a dump that its program
// made, with the scripts that made it. Those dumps never change: add a folder for a new release.
package upgrade
