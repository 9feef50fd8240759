package hostimage

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	utilities = "sh bash env awk basename cat chmod cmp cp cut date dd diff dirname find grep head id ln ls mkdir mkfifo " +
		"mktemp mv readlink rm rmdir sed seq setsid sleep sort stat tail tee test touch tr true uname wc xargs git"
	binDir = "/usr/local/bin"
)

// library matches a path in the output of ldd.
var library = regexp.MustCompile(`(?m)(/\S+) \(0x[0-9a-f]+\)$`)

// tree is the files of an image.
type tree struct {
	// copies are the host's files and directories, by their real paths.
	copies map[string]fs.FileInfo
	// links are the targets of symbolic links.
	links map[string]string
}

func collect(ctx context.Context, extra []string) (*tree, error) {
	helpers, err := exec.CommandContext(ctx, "git", "--exec-path").Output()
	if err != nil {
		return nil, fmt.Errorf("find git: %w", err)
	}
	t := &tree{copies: map[string]fs.FileInfo{}, links: map[string]string{}}
	for _, dir := range []string{"/etc", "/tmp", binDir} {
		if _, err := t.add(dir); err != nil {
			return nil, err
		}
	}
	var programs []string
	for _, name := range []string{"git", "git-remote-http", "git-remote-https"} {
		programs = append(programs, filepath.Join(strings.TrimSpace(string(helpers)), name))
	}
	programs = append(programs, "/bin/sh", "/usr/bin/env")
	for _, name := range append(strings.Fields(utilities), extra...) {
		if info, err := os.Stat(name); err == nil && info.IsDir() && filepath.IsAbs(name) {
			if err := t.addDir(name); err != nil {
				return nil, err
			}
			continue
		}
		path, err := exec.LookPath(name)
		if err != nil {
			return nil, err
		}
		programs = append(programs, path)
		if onPath := filepath.Join(binDir, filepath.Base(name)); onPath != path {
			t.links[onPath] = path
		}
	}
	// It fails for a script or a static program, and still lists the libraries of the others.
	needed, _ := exec.CommandContext(ctx, "ldd", programs...).Output()
	for _, match := range library.FindAllStringSubmatch(string(needed), -1) {
		programs = append(programs, match[1])
	}
	slices.Sort(programs)
	for _, path := range slices.Compact(programs) {
		if _, err := t.add(path); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// add includes a path and the links that lead to it, and returns its real path.
func (t *tree) add(path string) (string, error) {
	if path == "/" {
		return path, nil
	}
	dir, err := t.add(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, filepath.Base(path))
	info, err := os.Stat(path) // which fails if links go round in a circle
	if err != nil {
		return "", err
	}
	target, _ := os.Readlink(path)
	if target == "" {
		t.copies[path] = info
		delete(t.links, path)
		return path, nil
	}
	t.links[path] = target
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return t.add(target)
}

func (t *tree) addDir(dir string) error {
	dir, err := t.add(dir)
	if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Type() == fs.ModeSymlink:
			t.links[path], err = os.Readlink(path)
		case entry.IsDir() || entry.Type().IsRegular():
			t.copies[path], err = entry.Info()
		}
		return err
	})
}

// fingerprint changes when a file does.
func (t *tree) fingerprint() string {
	sum := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(t.copies)) {
		if info := t.copies[path]; !info.IsDir() {
			fmt.Fprintln(sum, path, info.Size(), info.ModTime().Unix())
		}
	}
	fmt.Fprintln(sum, t.links)
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// archive writes the tree as a tar file in which any user can read everything.
func (t *tree) archive(to io.Writer) error {
	w := tar.NewWriter(to)
	var headers []*tar.Header
	for _, path := range slices.Sorted(maps.Keys(t.copies)) {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: path[1:], Mode: 0o755}
		if info := t.copies[path]; !info.IsDir() {
			header.Typeflag, header.Size, header.ModTime = tar.TypeReg, info.Size(), info.ModTime()
		}
		headers = append(headers, header)
	}
	for _, path := range slices.Sorted(maps.Keys(t.links)) {
		headers = append(headers, &tar.Header{Typeflag: tar.TypeSymlink, Name: path[1:], Linkname: t.links[path]})
	}
	for _, header := range headers {
		if err := writeEntry(w, header); err != nil {
			return err
		}
	}
	return w.Close()
}

func writeEntry(w *tar.Writer, header *tar.Header) error {
	if err := w.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
		return err
	}
	file, err := os.Open("/" + header.Name)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}
