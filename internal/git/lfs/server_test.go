package lfs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/git/lfs"
)

func TestFailuresSayWhetherAndWhenToTryAgain(t *testing.T) {
	dir, object := t.TempDir(), objectOf("large")
	must(t, os.WriteFile(place(t, dir, object), []byte("large"), 0o600))
	stored, err := archive(t, dir, object)
	must(t, err)
	for _, tc := range []struct {
		at         string
		status     int
		retryAfter string
		want       string
	}{
		{"/verify", 200, "", "done"},
		{"/objects/batch", 507, "", "refused"},
		{"/objects/batch", 509, "60", "refused"},
		{"/upload", 507, "", "refused"},
		{"/verify", 509, "", "refused"},
		{"/upload", 403, "", "retry"},
		{"/objects/batch", 500, "", "retry"},
		{"/objects/batch", 429, "soon", "retry"},
		{"/objects/batch", 429, "120", "wait 2m0s"},
		{"/upload", 503, time.Now().Add(48 * time.Hour).UTC().Format(http.TimeFormat), "wait 1h0m0s"},
	} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.UserAgent(), "git-lfs/") {
				t.Errorf("%s came from %q", r.URL.Path, r.UserAgent())
			}
			if r.URL.Path == tc.at {
				w.Header().Set("Retry-After", tc.retryAfter)
				w.WriteHeader(tc.status)
				return
			}
			fmt.Fprintf(w, `{"objects": [{"oid": %q, "size": 5, "actions": {"upload": {"href": "https://%s/upload"}, "verify": {"href": "https://%[2]s/verify"}}}]}`,
				object.OID, r.Host)
		}))
		remote := lfs.Server{URL: server.URL, Transport: server.Client().Transport, Token: func(context.Context) (string, error) { return "made-up", nil }}
		upload, err := remote.Offer(t.Context(), "work", []lfs.Object{object})
		if err == nil {
			err = upload.Send(t.Context(), bytes.NewReader(stored))
		}
		server.Close()
		if got := sequel(err); got != tc.want {
			t.Errorf("%d from %s: got %s (%v), want %s", tc.status, tc.at, got, err, tc.want)
		}
	}
}

func sequel(err error) string {
	var later interface{ RetryAt() time.Time }
	switch _, refused := errors.AsType[*lfs.RefusedError](err); {
	case err == nil:
		return "done"
	case refused:
		return "refused"
	case errors.As(err, &later):
		return "wait " + time.Until(later.RetryAt()).Round(time.Minute).String()
	}
	return "retry"
}
