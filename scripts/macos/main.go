// Command macos checks the binary's types as macOS sees them. It skips the function bodies of other
// modules, and so takes seconds where a cross-compilation takes minutes.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
)

// listed is a package as "go list" describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	Module          struct{ Main bool }
}

// checked holds the packages that are done, by import path.
type checked map[string]*types.Package

func (c checked) Import(path string) (*types.Package, error) {
	for _, known := range []string{path, "vendor/" + path} { // the standard library vendors some modules
		if pkg := c[known]; pkg != nil {
			return pkg, nil
		}
	}
	return nil, fmt.Errorf("go list did not name %s", path)
}

func main() {
	if err := check(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func check() error {
	list := exec.CommandContext(context.Background(), "go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,Module", "./cmd/app")
	list.Env, list.Stderr = append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0"), os.Stderr
	out, err := list.Output()
	if err != nil {
		return err
	}
	positions, done := token.NewFileSet(), checked{"unsafe": types.Unsafe}
	// A package is listed after those that it imports.
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var pkg listed
		if err := packages.Decode(&pkg); err != nil {
			return err
		}
		if done[pkg.ImportPath] != nil {
			continue
		}
		files := make([]*ast.File, len(pkg.GoFiles))
		for i, name := range pkg.GoFiles {
			if files[i], err = parser.ParseFile(positions, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution); err != nil {
				return err
			}
		}
		config := types.Config{Importer: done, IgnoreFuncBodies: !pkg.Module.Main, Sizes: types.SizesFor("gc", "arm64")}
		if done[pkg.ImportPath], err = config.Check(pkg.ImportPath, positions, files, nil); err != nil {
			return err
		}
	}
	return nil
}
