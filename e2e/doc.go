// Package e2e tests the whole service, as its users meet it: through GitHub and the command line.
// GitHub is the local one; git, the store and the sandboxes are real.
package e2e
