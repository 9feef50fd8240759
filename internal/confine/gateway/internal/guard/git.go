package guard

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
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

// gitCheck examines a fetch, a push or a Git LFS request.
type gitCheck struct{ *examination }

// authForFetch chooses the token for a fetch, and notes a repository that has none.
func (c gitCheck) authForFetch(repo string) auth {
	how := c.guard.authFor(repo, basic)
	if how.scheme == anonymous {
		c.verdict.ungranted = repo
	}
	return how
}

func (c gitCheck) examineGit(repo, path string) error {
	how := c.authForFetch(repo)
	posted := c.out.Method == http.MethodPost
	switch {
	case posted && path == uploadPack:
		c.out.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		c.allowRead(how)
		return nil
	case posted && path == receivePack:
		if err := c.mayPushTo(repo); err != nil {
			return err
		}
		return c.examinePush()
	case c.out.URL.Query().Get("service") == receivePack:
		if err := c.mayPushTo(repo); err != nil {
			return err
		}
	}
	return c.read(how)
}

func (c gitCheck) mayPushTo(repo string) error {
	c.describe(policy.GitPush, repo)
	switch cfg := c.guard.cfg; {
	case cfg.Branch == "":
		return deny(ruleBranch, "%s, so it pushes nothing", noBranch)
	case !c.guard.owns(repo):
		return deny(ruleBranch, "this session pushes only to %s in %s", cfg.Branch, cfg.Repo)
	}
	return nil
}

func (c gitCheck) examinePush() error {
	if err := c.body.acquire(c.guard.spool); err != nil {
		return err
	}
	pack, size, err := c.receive()
	if err != nil {
		return err
	}
	head := c.verdict.push.encode()
	c.body.send("application/x-git-receive-pack-request",
		io.MultiReader(bytes.NewReader(head), io.NewSectionReader(pack, 0, size)), int64(len(head))+size)
	if len(c.verdict.push.updates) == 0 { // git tries its credentials with an empty push before a large one
		c.allowRead(c.guard.ownAuth(basic))
		return nil
	}
	// The cap comes first: it bounds the work of checking, and a push that passes its check must go on.
	if err := c.guard.cfg.Writes.pushes.spend(); err != nil {
		return err
	}
	update := c.verdict.push.updates[0]
	if err := c.guard.cfg.CheckPush(c.out.Context(), update.oldSHA, update.newSHA, io.NewSectionReader(pack, 0, size)); err != nil {
		return deny(rulePushCheck, "%v", err)
	}
	c.allow(rulePush, c.guard.ownAuth(basic))
	return nil
}

// receive reads a push's commands and, if they are in order, puts its pack on disk.
func (c gitCheck) receive() (pack io.ReaderAt, size int64, err error) {
	defer c.body.readWithin(pushTimeout)()
	// git shows an answer only once it has sent everything.
	defer func(raw io.Reader) { _, _ = io.CopyN(io.Discard, raw, maxPackBytes) }(c.out.Body)
	body, err := decompressed(c.out)
	if err == nil {
		c.verdict.push, err = parsePush(body)
	}
	if err != nil {
		return nil, 0, deny(ruleUnreadable, "the push cannot be read: %v", err)
	}
	if len(c.verdict.push.updates) == 0 {
		return strings.NewReader(""), 0, nil
	}
	c.describe(policy.GitPush, strings.Join(c.verdict.push.refs(), " "))
	if err := checkUpdates(c.verdict.push, c.guard.cfg.Branch); err != nil {
		return nil, 0, err
	}
	return c.body.spoolPack(c.guard.cfg.SpoolDir, body)
}

func checkUpdates(p *push, branch string) error {
	switch update := p.updates[0]; {
	case len(p.updates) > 1 || update.ref != "refs/heads/"+branch:
		return deny(ruleBranch, "this session moves one branch and no other ref; push with `git push origin HEAD:refs/heads/%s`", branch)
	case strings.Trim(update.newSHA, "0") == "":
		return deny(ruleBranch, "this session may move %s but not delete it", branch)
	case p.wants("push-options"):
		return deny(ruleUnreadable, "push without options")
	}
	return nil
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
