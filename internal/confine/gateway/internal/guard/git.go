package guard

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	maxPackBytes = 256 << 20
	pushTimeout  = 10 * time.Minute

	advertisement = "info/refs"
	uploadPack    = "git-upload-pack"
	receivePack   = "git-receive-pack"

	noBranch = "this session has no branch of its own (that takes permissions.contents: write, and is never so on a fork's code)"
)

// isGit says whether a path under a repository belongs to git's smart HTTP protocol.
func isGit(path string) bool {
	return path == advertisement || path == uploadPack || path == receivePack
}

func (v *Verdict) examineGit(repo, path string) error {
	how := v.authForFetch(repo)
	posted := v.out.Method == http.MethodPost
	switch {
	case posted && path == uploadPack:
		v.out.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		v.allowRead(how)
		return nil
	case posted && path == receivePack:
		if err := v.mayPushTo(repo); err != nil {
			return err
		}
		return v.examinePush()
	case v.out.URL.Query().Get("service") == receivePack:
		if err := v.mayPushTo(repo); err != nil {
			return err
		}
	}
	return v.read(how)
}

func (v *Verdict) mayPushTo(repo string) error {
	v.describe(policy.GitPush, repo)
	switch cfg := v.guard.cfg; {
	case cfg.Branch == "":
		return object(ruleBranch, "%s, so it pushes nothing", noBranch)
	case !v.guard.owns(repo):
		return object(ruleBranch, "this session pushes only to %s in %s", cfg.Branch, cfg.Repo)
	}
	return nil
}

func (v *Verdict) examinePush() error {
	if err := v.await(v.guard.spool); err != nil {
		return err
	}
	pack, size, err := v.receive()
	if err != nil {
		return err
	}
	head := v.push.encode()
	v.send("application/x-git-receive-pack-request",
		io.MultiReader(bytes.NewReader(head), io.NewSectionReader(pack, 0, size)), int64(len(head))+size)
	if len(v.push.updates) == 0 { // git tries its credentials with an empty push before a large one
		v.allowRead(basic)
		return nil
	}
	// The cap comes first: it bounds the work of checking, and a push that passes its check must go on.
	if err := v.guard.pushes.spend(); err != nil {
		return err
	}
	update := v.push.updates[0]
	if err := v.guard.cfg.CheckPush(v.context(), update.oldSHA, update.newSHA, io.NewSectionReader(pack, 0, size)); err != nil {
		return object(rulePushCheck, "%v", err)
	}
	v.allow(rulePush, basic)
	return nil
}

// receive reads a push's commands and, if they are in order, puts its pack on disk.
func (v *Verdict) receive() (pack io.ReaderAt, size int64, err error) {
	defer v.readWithin(pushTimeout)()
	// git shows an answer only once it has sent everything.
	defer func(raw io.Reader) { _, _ = io.CopyN(io.Discard, raw, maxPackBytes) }(v.out.Body)
	body, err := decompressed(v.out)
	if err == nil {
		v.push, err = parsePush(body)
	}
	if err != nil {
		return nil, 0, object(ruleUnreadable, "the push cannot be read: %v", err)
	}
	if len(v.push.updates) == 0 {
		return strings.NewReader(""), 0, nil
	}
	v.describe(policy.GitPush, strings.Join(v.push.refs(), " "))
	if err := checkUpdates(v.push, v.guard.cfg.Branch); err != nil {
		return nil, 0, err
	}
	return v.spoolPack(body)
}

func checkUpdates(p *push, branch string) error {
	switch update := p.updates[0]; {
	case len(p.updates) > 1 || update.ref != "refs/heads/"+branch:
		return object(ruleBranch, "this session moves one branch and no other ref; push with `git push origin HEAD:refs/heads/%s`", branch)
	case strings.Trim(update.newSHA, "0") == "":
		return object(ruleBranch, "this session may move %s but not delete it", branch)
	case p.wants("push-options"):
		return object(ruleUnreadable, "push without options")
	}
	return nil
}

func (v *Verdict) spoolPack(body io.Reader) (io.ReaderAt, int64, error) {
	file, err := os.CreateTemp(v.guard.cfg.SpoolDir, "push-")
	if err != nil {
		return nil, 0, err
	}
	v.cleanups = append(v.cleanups, func() { _ = file.Close() })
	// Without a name, the file can be neither changed after its check nor left behind.
	if err := os.Remove(file.Name()); err != nil {
		return nil, 0, err
	}
	size, err := io.Copy(file, io.LimitReader(body, maxPackBytes+1))
	if size > maxPackBytes {
		return nil, 0, object(rulePushCheck, "the push is over %d MiB; leave large files out", maxPackBytes>>20)
	}
	return file, size, err
}

func decompressed(r *http.Request) (io.Reader, error) {
	switch encoding := strings.Join(r.Header.Values("Content-Encoding"), ","); encoding {
	case "":
		return r.Body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(r.Body)
	default:
		return nil, fmt.Errorf("it is encoded as %.50q", encoding)
	}
}

// RejectPush answers a push in git's own protocol, so that git prints the reason beside each ref.
// It returns false, and writes nothing, if the request is not a push that expects such an answer.
func (v *Verdict) RejectPush(w http.ResponseWriter, reason string) bool {
	if v.push == nil || !v.push.wants("report-status") && !v.push.wants("report-status-v2") {
		return false
	}
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	_, _ = w.Write(v.push.rejection(reason))
	return true
}
