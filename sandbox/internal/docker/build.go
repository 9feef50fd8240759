package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/build"

	"github.com/paddock-app/paddock/internal/tail"
)

const (
	// builtRepository is the name of every built image. The tag is a hash of what went into it.
	builtRepository = "paddock-build"
	lockInterval    = 50 * time.Millisecond
)

// Recipe is everything that goes into a built image. It has no files and no secrets.
type Recipe struct {
	Base Image
	// Env is NAME=value, in which $OTHER is expanded. Commands are for sh, as root.
	Env, Commands []string
	// Network is the name of one of the engine's networks, or empty for its default one.
	Network string
	Timeout time.Duration
	Limits  Limits
}

// Build returns the image for r, building it unless that has been done. Callers in any process that
// ask for the same image take turns, so only the first builds it.
func (e *Engine) Build(ctx context.Context, r Recipe) (Image, error) {
	dockerfile, err := r.dockerfile(e.dir)
	if err != nil {
		return Image{}, err
	}
	tag := fmt.Sprintf("%x", sha256.Sum256([]byte(r.Network+"\n"+dockerfile)))
	name := builtRepository + ":" + tag
	stamp, err := e.awaitStamp(ctx, tag)
	if err != nil {
		return Image{}, err
	}
	defer stamp.Close()

	built, err := e.inspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err = e.build(ctx, name, dockerfile, r); err == nil {
			built, err = e.inspect(ctx, name)
		}
	}
	if err != nil {
		return Image{}, err
	}
	return built, os.Chtimes(stamp.Name(), time.Time{}, time.Now())
}

// stampPath is a file that is locked while its image is built or removed, and whose time is that of
// the image's last use.
func (e *Engine) stampPath(tag string) string { return filepath.Join(e.dir, "images", tag) }

func (e *Engine) awaitStamp(ctx context.Context, tag string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(e.stampPath(tag)), 0o700); err != nil {
		return nil, err
	}
	for {
		stamp, err := tryLock(e.stampPath(tag), os.O_CREATE|os.O_RDWR)
		if !errors.Is(err, errLocked) {
			return stamp, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockInterval):
		}
	}
}

func (e *Engine) build(ctx context.Context, name, dockerfile string, r Recipe) error {
	files, err := archiveOf("Dockerfile", dockerfile)
	if err != nil {
		return err
	}
	// The engine ends a build, and removes its container, when the connection closes.
	bounded, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	log := tail.Buffer{Limit: 2 << 10}
	response, err := e.api.ImageBuild(bounded, files, build.ImageBuildOptions{
		Version: build.BuilderV1, Tags: []string{name}, NetworkMode: r.Network,
		// A cached layer could come from a build that had another network.
		NoCache: true, Remove: true, ForceRemove: true,
		Memory: r.Limits.MemoryBytes, MemorySwap: r.Limits.MemoryBytes, CPUPeriod: cpuPeriod, CPUQuota: r.Limits.cpuQuota(),
	})
	if err == nil {
		defer response.Body.Close()
		err = follow(response.Body, &log)
	}
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case bounded.Err() != nil:
		err = fmt.Errorf("it took longer than docker.build_timeout, which is %s", r.Timeout)
	}
	return fmt.Errorf("the image's build failed: %w\nThe end of its log:\n%s", err, withoutColour(log.String()))
}

var variable = regexp.MustCompile(`^([A-Za-z_]\w*)=([^\x00-\x08\x0a-\x1f]*)$`)

// dockerfile quotes every part of r, so none can add an instruction.
func (r Recipe) dockerfile(installation string) (string, error) {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	var b strings.Builder
	// The label comes first, so that what a failed build leaves has it too.
	fmt.Fprintf(&b, "FROM %s\nLABEL %s=\"%s\"\nUSER 0\n", r.Base.ID, installationLabel, strings.ReplaceAll(quote(installation), "$", `\$`))
	for _, entry := range r.Env {
		parts := variable.FindStringSubmatch(entry)
		if parts == nil {
			return "", fmt.Errorf("the build's env has %.60q: write each entry as NAME=value, on one line", entry)
		}
		fmt.Fprintf(&b, "ENV %s=\"%s\"\n", parts[1], quote(parts[2]))
	}
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false) // or the log would show && as escapes
	for _, command := range r.Commands {
		b.WriteString("RUN ")
		if err := encoder.Encode([]string{"sh", "-c", command}); err != nil {
			return "", err
		}
	}
	return b.String(), nil
}

func archiveOf(name, content string) (*bytes.Buffer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	_, err := w.Write([]byte(content))
	return &archive, errors.Join(err, w.Close())
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func withoutColour(log string) string { return strings.TrimSpace(colour.ReplaceAllString(log, "")) }
