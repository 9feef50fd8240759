package fakehub

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"
)

const (
	lfsMediaType = "application/vnd.git-lfs+json"
	maxLFSBatch  = 100
)

var lfsOID = regexp.MustCompile(`^[0-9a-f]{64}$`)

type lfsObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// lfsTicket lets its bearer do one thing with one object.
type lfsTicket struct {
	repo   *Repo
	object lfsObject
	action string
}

type lfsAction struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

type lfsError struct {
	Code    int    `json:"code,omitempty"`
	Message string `json:"message"`
}

type lfsAnswer struct {
	lfsObject
	Actions map[string]lfsAction `json:"actions,omitempty"`
	Error   *lfsError            `json:"error,omitempty"`
}

// LFSPointer returns the file that stands in a commit for a large one with that content.
func LFSPointer(content string) string {
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oidOf(content), len(content))
}

func oidOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// StoreLFS uploads a large file, and returns its pointer.
func (r *Repo) StoreLFS(content string) string {
	r.hub.act("store a large file", func() error { return r.writeLFS(oidOf(content), []byte(content)) })
	return LFSPointer(content)
}

// HasLFS reports whether a large file with that content has been uploaded and verified.
func (r *Repo) HasLFS(content string) bool {
	return r.holdsLFS(oidOf(content), int64(len(content)))
}

// LFSDownloads counts the large files that the repository has served.
func (r *Repo) LFSDownloads() int {
	defer r.hub.view()()
	return r.lfsDownloads
}

// lfsPath is known to the pre-receive hook too.
func (r *Repo) lfsPath(name string) string { return filepath.Join(r.dir, "lfs", name) }

func (r *Repo) writeLFS(name string, content []byte) error {
	if err := os.MkdirAll(r.lfsPath(""), 0o700); err != nil {
		return err
	}
	return os.WriteFile(r.lfsPath(name), content, 0o600)
}

func (r *Repo) holdsLFS(name string, size int64) bool {
	info, err := os.Stat(r.lfsPath(name))
	return err == nil && info.Size() == size
}

func (h *Hub) routeLFS(router *mux.Router) {
	const object = "/storage/lfs/{id}/objects/{oid}"
	router.Handle("/{owner}/{repo}.git/info/lfs/objects/batch", h.serveLFS(h.lfsBatch)).Methods(http.MethodPost)
	router.Handle(object, h.serveLFS(h.lfsDownload)).Methods(http.MethodGet)
	router.Handle(object, h.serveLFS(h.lfsUpload)).Methods(http.MethodPut)
	router.Handle(object+"/verify", h.serveLFS(h.lfsVerify)).Methods(http.MethodPost)
}

// serveLFS calls handle with the request's body, and with the hub locked.
func (h *Hub) serveLFS(handle func(req *http.Request, body []byte) ([]byte, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		answer, err := io.ReadAll(req.Body)
		if err != nil {
			return
		}
		unlock := h.change()
		answer, err = handle(req, answer)
		unlock()
		w.Header().Set("Content-Type", lfsMediaType)
		if err != nil {
			refused := h.asRefusal(err)
			w.WriteHeader(refused.status)
			answer, _ = json.Marshal(lfsError{Message: refused.message})
		}
		_, _ = w.Write(answer)
	}
}

func decodeLFS[T any](req *http.Request, body []byte) (value T, err error) {
	contentType, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type"))
	if contentType != lfsMediaType || !strings.HasPrefix(req.Header.Get("Accept"), lfsMediaType) {
		return value, refuse(http.StatusNotAcceptable, "Content-Type and Accept must be "+lfsMediaType)
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, unprocessable(err.Error())
	}
	return value, nil
}

func (h *Hub) lfsBatch(req *http.Request, body []byte) ([]byte, error) {
	batch, err := decodeLFS[struct {
		Operation string      `json:"operation"`
		Objects   []lfsObject `json:"objects"`
	}](req, body)
	level, known := map[string]Level{"download": Read, "upload": Write}[batch.Operation]
	switch {
	case err != nil:
		return nil, err
	case !known || len(batch.Objects) == 0:
		return nil, unprocessable("A batch needs an operation and objects.")
	case len(batch.Objects) > maxLFSBatch:
		return nil, refuse(http.StatusRequestEntityTooLarge, "More than 100 objects specified.")
	}
	r, _, err := h.admitToContents(req, level)
	if err != nil {
		return nil, err
	}
	var answers []lfsAnswer
	for _, object := range batch.Objects {
		answers = append(answers, r.answerLFS(object, level))
	}
	return json.Marshal(map[string][]lfsAnswer{"objects": answers})
}

func (r *Repo) answerLFS(object lfsObject, level Level) lfsAnswer {
	answer := lfsAnswer{lfsObject: object, Actions: map[string]lfsAction{}}
	offer := func(action, suffix string) {
		ticket := r.hub.lfsTickets.issue(lfsTicket{r, object, action}, r.hub.now().Add(15*time.Minute))
		answer.Actions[action] = lfsAction{
			Href:   fmt.Sprintf("%s/storage/lfs/%d/objects/%s%s", r.hub.url, r.id, object.OID, suffix),
			Header: map[string]string{"Authorization": "RemoteAuth " + ticket},
		}
	}
	switch held := r.holdsLFS(object.OID, object.Size); {
	case !lfsOID.MatchString(object.OID) || object.Size < 0:
		answer.Error = &lfsError{http.StatusUnprocessableEntity, "Invalid object"}
	case level == Read && held:
		offer("download", "")
	case level == Read:
		answer.Error = &lfsError{http.StatusNotFound, "Object does not exist on the server"}
	case !held:
		offer("upload", "")
		offer("verify", "/verify")
	}
	return answer
}

// lfsTicketFor takes no token, so that a client which sends its own there is found out.
func (h *Hub) lfsTicketFor(req *http.Request, action string) (lfsTicket, error) {
	code, _ := strings.CutPrefix(req.Header.Get("Authorization"), "RemoteAuth ")
	found, vars := h.lfsTickets[code], mux.Vars(req)
	t := found.value
	if !h.now().Before(found.expires) || t.action != action || t.object.OID != vars["oid"] || strconv.FormatInt(t.repo.id, 10) != vars["id"] {
		return t, refuse(http.StatusForbidden, "The ticket is not for this, or has expired.")
	}
	return t, nil
}

func (h *Hub) lfsDownload(req *http.Request, _ []byte) ([]byte, error) {
	t, err := h.lfsTicketFor(req, "download")
	if err != nil {
		return nil, err
	}
	t.repo.lfsDownloads++
	return os.ReadFile(t.repo.lfsPath(t.object.OID))
}

// lfsUpload keeps an object aside until it is verified.
func (h *Hub) lfsUpload(req *http.Request, body []byte) ([]byte, error) {
	t, err := h.lfsTicketFor(req, "upload")
	if err != nil {
		return nil, err
	}
	if req.ContentLength != t.object.Size || oidOf(string(body)) != t.object.OID {
		return nil, unprocessable("The content does not match the object.")
	}
	return nil, t.repo.writeLFS(t.object.OID+".new", body)
}

func (h *Hub) lfsVerify(req *http.Request, body []byte) ([]byte, error) {
	t, err := h.lfsTicketFor(req, "verify")
	if err != nil {
		return nil, err
	}
	object, err := decodeLFS[lfsObject](req, body)
	if err != nil {
		return nil, err
	}
	if object != t.object || !t.repo.holdsLFS(object.OID+".new", object.Size) {
		return nil, notFound()
	}
	return nil, os.Rename(t.repo.lfsPath(object.OID+".new"), t.repo.lfsPath(object.OID))
}
