// Package theme is what all of Paddock's pages share: their head, style and scripts, and the headers
// that confine them.
package theme

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"path"
	"time"
)

//go:embed assets
var assets embed.FS

//go:embed head.html
var headSource string

// Head is what the template "head" takes, to write a page up to its body.
type Head struct {
	Title string
	// Base is the path under which the browser finds /assets. Script names one of those to run, or is empty.
	Base, Script string
}

// Templates returns a set that has "head", to which to add pages.
func Templates() *template.Template { return template.Must(template.New("head").Parse(headSource)) }

// Assets serves the file that the last element of the request's path names.
func Assets() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(data)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	})
}

// Guard lets next's pages run and load only their own assets, be framed by nobody and stay in no cache.
// Their forms may go only to formAction, a list of sources as a content security policy writes it.
func Guard(next http.Handler, formAction string) http.Handler {
	policy := "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; form-action " + formAction
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "strict-origin") // An address may hold a one-time code.
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
