// Package e2e tests the pgtags command as a process of its own, as its users and their
// clients meet it. It holds only tests.
package e2e
