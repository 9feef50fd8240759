// Package manifests holds the files that ship with Paddock: the stock roles, which are built into
// the binary, the schemas for editors, and the files for deploying it.
package manifests

import (
	"embed"
	"io/fs"
)

//go:embed roles/*.yml
var embedded embed.FS

// File is one of the embedded files. Its name is its path in Paddock's source.
type File struct {
	Name string
	Data []byte
}

// StockRoles returns a roles file for each stock role.
func StockRoles() []File {
	// Reading what the compiler embedded cannot fail.
	paths, _ := fs.Glob(embedded, "roles/*.yml")
	files := make([]File, len(paths))
	for i, path := range paths {
		data, _ := embedded.ReadFile(path)
		files[i] = File{Name: "manifests/" + path, Data: data}
	}
	return files
}
