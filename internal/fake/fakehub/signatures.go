package fakehub

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// webFlow is the committer of the commits that GitHub signs.
const webFlow = "noreply@" + Host

// signing is what a hub knows of keys. Its own is made on first use, which needs ssh-keygen.
type signing struct {
	// accepted are lines of "EMAIL PUBLIC-KEY".
	accepted []string
	off      bool
}

// RequireSignatures makes a branch refuse commits that are not verified. A ruleset shows in the
// API, and classic protection does not.
func (r *Repo) RequireSignatures(branch string, ruleset bool) {
	if ruleset {
		r.AddRuleset(Ruleset{Branches: branch, Rules: []string{"required_signatures"}})
		return
	}
	defer r.hub.change()()
	r.signedBranches = append(r.signedBranches, branch)
}

// AddSigningKey verifies the commits that the holder of an SSH key makes under that address.
func (h *Hub) AddSigningKey(email, publicKey string) {
	h.act("add a signing key", func() error { return h.acceptKey(email, publicKey) })
}

// StopSigning leaves an App's commits unsigned, as Enterprise Server does until it is given a key.
func (h *Hub) StopSigning() {
	defer h.change()()
	h.signing.off = true
}

// Verified reports whether GitHub would mark a commit as verified.
func (r *Repo) Verified(sha string) bool {
	out, err := r.git("-c", "gpg.ssh.allowedSignersFile="+r.hub.signersFile(), "log", "-1", "--format=%G? %GS %ce", sha)
	fields := strings.Fields(out)
	return err == nil && len(fields) == 3 && fields[0] == "G" && fields[1] == fields[2]
}

func (h *Hub) signersFile() string { return filepath.Join(filepath.Dir(h.KeyFile()), "signers") }

func (h *Hub) acceptKey(email, publicKey string) error {
	h.signing.accepted = append(h.signing.accepted, email+" "+strings.TrimSpace(publicKey)+"\n")
	return os.WriteFile(h.signersFile(), []byte(strings.Join(h.signing.accepted, "")), 0o600)
}

// ownKey returns the path of the key with which the hub signs.
func (h *Hub) ownKey() (string, error) {
	path := filepath.Join(filepath.Dir(h.KeyFile()), "web-flow")
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return path, err
	}
	if out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path).CombinedOutput(); err != nil { //nolint:noctx // it ends by itself
		return "", fmt.Errorf("ssh-keygen: %w: %s", err, out)
	}
	public, err := os.ReadFile(path + ".pub")
	if err != nil {
		return "", err
	}
	return path, h.acceptKey(webFlow, string(public))
}
