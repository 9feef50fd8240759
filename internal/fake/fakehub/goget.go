package fakehub

import (
	"fmt"
	"html"
	"net/http"

	"github.com/gorilla/mux"
)

// serveGoImport tells the go command where a module is. Like GitHub, it answers for any name, and to anyone.
func serveGoImport(w http.ResponseWriter, req *http.Request) {
	root := html.EscapeString(Host + "/" + mux.Vars(req)["owner"] + "/" + mux.Vars(req)["repo"])
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = fmt.Fprintf(w, `<html><head><meta name="go-import" content="%s git https://%[1]s.git"></head></html>`, root)
}
