package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

func TestReloadRotatesKeysUnderARunningSession(t *testing.T) {
	t.Parallel()
	const newKey = "sk-made-up-second-key"
	seen := make(chan string, 2)
	server, root := testenv.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("X-Api-Key")
		fmt.Fprintln(w, "echo", r.Header.Get("X-Api-Key"))
	}))
	ask := `curl -sS --noproxy "" -H "X-Api-Key: $KEY" ` + server.URL
	w := newWorld(t, setup{yaml: fmt.Sprintf("private_hosts: [%q]\ncredentials:\n  KEY: {value: %s, hosts: [%[1]q]}\n", server.Listener.Addr(), modelKey) +
		noStock + fixer(ask+"; "+pause+"; "+ask+" >work.txt", "credentials: [KEY]")})
	roots := filepath.Join(w.dir, "server.pem")
	w.must(os.WriteFile(roots, root, 0o600))
	service := w.spawn("SSL_CERT_FILE=" + roots)
	w.openLabelled("fix")
	resume := w.paused()
	equal(t, "the key before", <-seen, modelKey)

	write := func(key []byte) { w.must(os.WriteFile(w.hub.KeyFile(), key, 0o600)) }
	var generated [2][]byte
	for i := range generated {
		err := w.hub.ReplaceKey()
		w.must(err)
		generated[i], err = os.ReadFile(w.hub.KeyFile())
		w.must(err)
	}
	write([]byte("half a key"))
	w.reload(service, "private key is unusable")
	write(generated[0])
	w.reload(service, "GitHub refuses the new private key")
	write(generated[1])
	w.rewrite(modelKey, newKey)
	w.reload(service, `"reloaded"`)
	lacks(t, w.log.String(), "need a restart")

	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	close(seen)
	equal(t, "the key after", <-seen, newKey)
	contains(t, w.repo.Git("show", "paddock/fix/issue-1:work.txt"), "echo [redacted]")
}
