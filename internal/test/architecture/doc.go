// Package architecture tests that the packages are as docs/architecture.md says.
package architecture
