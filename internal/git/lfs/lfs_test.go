package lfs_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/git/lfs"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func objectOf(content string) lfs.Object {
	return lfs.Object{OID: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content))}
}

// place returns the path of an object in a git directory, whose parents it makes.
func place(t *testing.T, gitDir string, o lfs.Object) string {
	dir := filepath.Join(gitDir, "lfs", "objects", o.OID[:2], o.OID[2:4])
	must(t, os.MkdirAll(dir, 0o755))
	return filepath.Join(dir, o.OID)
}

func archive(t *testing.T, gitDir string, objects ...lfs.Object) ([]byte, error) {
	root, err := os.OpenRoot(gitDir)
	must(t, err)
	defer root.Close()
	var out bytes.Buffer
	err = lfs.WriteArchive(&out, root, objects)
	return out.Bytes(), err
}

func TestParsePointer(t *testing.T) {
	plain := fakehub.LFSPointer("large")
	for text, want := range map[string]bool{
		plain: true,
		"\n" + strings.ReplaceAll(plain, "\n", "\r\n"):                                  true,
		strings.Replace(plain, "git-lfs", "hawser", 1):                                  true,
		strings.Replace(plain, "oid", "ext-0-x sha256:"+objectOf("x").OID+"\noid", 1):   true,
		"A pointer looks like this:\n" + plain:                                          false,
		strings.Replace(plain, objectOf("large").OID, strings.Repeat("../", 21)+"a", 1): false,
		plain + strings.Repeat(" ", lfs.MaxPointerBytes):                                false,
		fakehub.LFSPointer(""):                                                          false,
	} {
		if got, ok := lfs.ParsePointer([]byte(text)); ok != want || ok && got != objectOf("large") {
			t.Errorf("%q: got %v, %v", text, got, ok)
		}
	}
}

func TestAnArchiveHoldsOnlyTrueObjectsOfItsOwnDirectory(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "canary")
	good, wrong, pipe, linked, huge := objectOf("good"), objectOf("true"), objectOf("pipe"), objectOf("canary"), objectOf("huge")
	huge.Size = lfs.MaxArchiveBytes + 1
	must(t, os.WriteFile(place(t, dir, good), []byte("good"), 0o600), os.WriteFile(place(t, dir, wrong), []byte("fake"), 0o600),
		syscall.Mkfifo(place(t, dir, pipe), 0o600), os.WriteFile(outside, []byte("canary"), 0o600), os.Symlink(outside, place(t, dir, linked)),
		os.WriteFile(place(t, dir, huge), nil, 0o600), os.Truncate(place(t, dir, huge), huge.Size))

	stored, err := archive(t, dir, wrong, pipe, objectOf("absent"), good)
	var found []lfs.Object
	list := func(o lfs.Object, _ io.Reader) error { found = append(found, o); return nil }
	must(t, err, lfs.ReadArchive(bytes.NewReader(stored), list))
	if len(found) != 1 || found[0] != good {
		t.Errorf("got %v, want only %v", found, good)
	}
	if err := lfs.ReadArchive(bytes.NewReader(bytes.Replace(stored, []byte("good"), []byte("evil"), 1)), list); !strings.Contains(fmt.Sprint(err), "is damaged") {
		t.Errorf("a changed archive gave %v", err)
	}
	if _, err := archive(t, dir, linked); !strings.Contains(fmt.Sprint(err), "escapes") {
		t.Errorf("a link out of the directory gave %v", err)
	}
	if _, err := archive(t, dir, huge); !errors.Is(err, lfs.ErrTooLarge) {
		t.Errorf("an object past the limit gave %v", err)
	}
}

func TestUploadSendsWhatTheServerLacksInBatches(t *testing.T) {
	hub, dir := hubtest.New(t), t.TempDir()
	repo, client := hub.CreateRepo("acme/widgets", fakehub.Files{"a": ""}), hub.Client()
	defer client.CloseIdleConnections()
	server := func(level fakehub.Level) lfs.Server {
		token := repo.Token(fakehub.Permissions{"contents": level})
		return lfs.Server{URL: repo.CloneURL() + "/info/lfs", Transport: client.Transport, Token: func(context.Context) (string, error) { return token, nil }}
	}
	repo.StoreLFS("known")
	objects := []lfs.Object{objectOf("known")}
	for i := range 101 {
		content := fmt.Sprint(i)
		objects = append(objects, objectOf(content))
		must(t, os.WriteFile(place(t, dir, objectOf(content)), []byte(content), 0o600))
	}
	stored, err := archive(t, dir, objects...)
	must(t, err)

	_, err = server(fakehub.Read).Offer(t.Context(), "work", objects)
	if refused, ok := errors.AsType[*lfs.RefusedError](err); !ok || !strings.Contains(refused.Message, "denied") {
		t.Errorf("a read-only token gave %v", err)
	}
	upload, err := server(fakehub.Write).Offer(t.Context(), "work", objects)
	must(t, err)
	if err := upload.Send(t.Context(), strings.NewReader("")); !strings.Contains(fmt.Sprint(err), "101 Git LFS objects are neither") {
		t.Errorf("an empty archive gave %v", err)
	}
	must(t, upload.Send(t.Context(), bytes.NewReader(stored)))
	if !repo.HasLFS("0") || !repo.HasLFS("100") {
		t.Error("the server lacks an object")
	}
}
