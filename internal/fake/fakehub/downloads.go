package fakehub

import (
	"fmt"
	"io"
	"net/http"

	"github.com/gorilla/mux"
)

// routeDownloads serves files where an Enterprise Server without subdomain isolation does.
func (h *Hub) routeDownloads(router *mux.Router) {
	router.Handle("/raw/{owner}/{repo}/{ref}/{path:.+}", h.serveDownload(func(commit, path string) []string {
		return []string{"cat-file", "blob", commit + ":" + path}
	})).Methods(http.MethodGet)
	router.Handle("/_codeload/{owner}/{repo}/legacy.tar.gz/{ref}", h.serveDownload(func(commit, _ string) []string {
		return []string{"archive", "--format=tar.gz", commit}
	})).Methods(http.MethodGet)
}

// serveDownload answers with the output of a git command.
func (h *Hub) serveDownload(command func(commit, path string) []string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		unlock := h.change()
		r, _, err := h.admitToContents(req, Read)
		unlock()
		var content string
		if err == nil {
			content, err = r.git(command(r.resolve(mux.Vars(req)["ref"]), mux.Vars(req)["path"])...)
		}
		if err != nil {
			http.NotFound(w, req)
			return
		}
		_, _ = io.WriteString(w, content)
	}
}

func (r *Repo) rawURL(commit, path string) string {
	return fmt.Sprintf("%s/raw/%s/%s/%s", r.hub.url, r.FullName(), commit, escape(path))
}

func (h *Hub) redirectToArchive(c *call) (document, error) {
	commit := c.repo.resolve(c.vars["ref"])
	if commit == "" {
		return nil, notFound()
	}
	c.header.Set("Location", fmt.Sprintf("%s/_codeload/%s/legacy.tar.gz/%s", h.url, c.repo.FullName(), commit))
	return nil, nil
}
