package fakehub

import (
	"bytes"
	"cmp"
	"compress/gzip"
	_ "embed" // for the hook
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gorilla/mux"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

//go:embed pre-receive.sh
var preReceiveHook []byte

func writeHooks(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "pre-receive"), preReceiveHook, 0o700) //nolint:gosec // a hook must be executable
}

// serveGit speaks git's smart HTTP protocol by handing each request to git itself.
func (h *Hub) serveGit(w http.ResponseWriter, req *http.Request) {
	service := cmp.Or(mux.Vars(req)["service"], req.URL.Query().Get("service"))
	r, cmd, err := h.admitGit(req, service)
	var body []byte
	if err == nil && req.Method == http.MethodPost {
		body, err = gitRequestBody(req)
		cmd.Stdin = bytes.NewReader(body)
	}
	if err != nil {
		refused := h.asRefusal(err)
		if refused.status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		}
		http.Error(w, refused.message, refused.status)
		return
	}
	// Git tells the client of its own failures within the protocol, so its exit status adds nothing.
	w.Header().Set("Content-Type", "application/x-"+service+"-result")
	switch {
	case req.Method == http.MethodGet:
		w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
		banner := "# service=" + service + "\n"
		_, _ = fmt.Fprintf(w, "%04x%s0000", len(banner)+4, banner)
		cmd.Args, cmd.Stdout = append(cmd.Args, "--advertise-refs"), w
		_ = cmd.Run()
	case service == uploadPack:
		if bytes.Contains(body, []byte("want ")) {
			r.fetches.Add(1)
		}
		cmd.Stdout = w
		_ = cmd.Run()
	default:
		// The answer waits until pull requests have followed their branches.
		cmd.Env = append(cmd.Env, r.receive(body)...)
		result, _ := cmd.Output()
		h.act("follow a push", func() error { return r.branchesMoved(BotLogin) })
		_, _ = w.Write(result)
	}
}

// Fetches counts the requests for the repository's objects.
func (r *Repo) Fetches() int { return int(r.fetches.Load()) }

// gitRequestBody reads all of a request first, because an HTTP/1 server may not once the answer has begun.
func gitRequestBody(req *http.Request) (_ []byte, err error) {
	var body io.Reader = req.Body
	if req.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, refuse(http.StatusBadRequest, err.Error())
		}
	}
	all, err := io.ReadAll(body)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, err.Error())
	}
	return all, nil
}

// admitGit authorises a git request and returns the command that will serve it.
func (h *Hub) admitGit(req *http.Request, service string) (*Repo, *exec.Cmd, error) {
	level, ok := map[string]Level{uploadPack: Read, receivePack: Write}[service]
	if !ok {
		return nil, nil, refuse(http.StatusForbidden, "Only the smart protocol is served.")
	}
	defer h.view()()
	r, token, err := h.admitToContents(req, level)
	if err != nil {
		return nil, nil, err
	}
	cmd := r.command(req.Context(),
		"-c", "core.hooksPath="+h.hooksDir(), "-c", "receive.hideRefs=refs/pull", "-c", "receive.fsckObjects=true",
		"-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true",
		strings.TrimPrefix(service, "git-"), "--stateless-rpc", r.dir)
	cmd.Env = append(cmd.Env,
		"GIT_PROTOCOL="+req.Header.Get("Git-Protocol"),
		"HUB_REJECT="+r.rejectPushes,
		"HUB_SIGNED="+strings.Join(r.signedBranches, " "),
		"HUB_SIGNERS="+h.signersFile(),
		"HUB_PROTECTED="+strings.Join(r.protected, " "),
		"HUB_WORKFLOWS="+strconv.FormatBool(token.allows(r, "workflows", Write)))
	return r, cmd, nil
}

// admitToContents authorises a request of git's or of Git LFS's.
func (h *Hub) admitToContents(req *http.Request, level Level) (*Repo, *Token, error) {
	token, err := h.authenticate(req)
	if err != nil {
		return nil, nil, err
	}
	r := h.followRepo(mux.Vars(req)["owner"], strings.TrimSuffix(mux.Vars(req)["repo"], ".git"))
	switch {
	case r != nil && r.archived && level == Write && r.visibleTo(token):
		return nil, nil, refuse(http.StatusForbidden, "This repository was archived so it is read-only.")
	case r != nil && r.authorize(token, "contents", level) == nil:
	case token == nil:
		return nil, nil, unauthenticated()
	case r == nil || !r.visibleTo(token):
		return nil, nil, refuse(http.StatusNotFound, "Repository not found.")
	default:
		return nil, nil, refuse(http.StatusForbidden, "Permission to "+r.FullName()+".git denied to "+BotLogin+".")
	}
	return r, token, nil
}
