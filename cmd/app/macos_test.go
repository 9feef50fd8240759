package main

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Checking the types from source finds what a cross-compilation would, in a fraction of its time.
func TestSourceIsValidForMacOS(t *testing.T) {
	t.Parallel()
	loaded, err := packages.Load(&packages.Config{
		Context: t.Context(),
		Mode:    packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedSyntax | packages.NeedTypes,
		Env:     append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0"),
	}, "../../...")
	if err != nil || len(loaded) < 2 {
		t.Fatalf("loaded %d packages: %v", len(loaded), err)
	}
	for _, pkg := range loaded {
		for _, problem := range pkg.Errors {
			t.Error(problem)
		}
	}
}
