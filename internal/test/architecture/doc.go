// Package architecture tests that the packages are as docs/internals/architecture.md says.
package architecture
