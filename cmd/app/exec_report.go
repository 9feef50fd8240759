package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/sandbox"
)

// execReport is the file that --report names. It may lie in the workspace, where the command can
// forge it or leave a link in its place, so it is opened before the command runs.
type execReport struct {
	file *os.File
	dir  *os.Root // nil unless the path named a regular file, as opposed to a link, a pipe or a device
}

func openExecReport(path string) (*execReport, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("create the report: %w", err)
	}
	report := &execReport{file: file}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		if report.dir, err = os.OpenRoot(filepath.Dir(path)); err != nil {
			return nil, errors.Join(fmt.Errorf("create the report: %w", err), file.Close())
		}
	}
	return report, nil
}

func (r *execReport) write(result runner.Result) error {
	if err := r.reclaim(); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	encoder := json.NewEncoder(r.file)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	report := struct {
		Posture   sandbox.Posture `json:"posture"`
		Probes    []sandbox.Probe `json:"probes"`
		Decisions policy.Summary  `json:"decisions"`
	}{result.Posture, result.Probes, result.Decisions}
	if err := errors.Join(encoder.Encode(report), r.file.Close()); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}

// reclaim undoes whatever the command did to the file or to its name.
func (r *execReport) reclaim() error {
	if r.dir == nil {
		return nil
	}
	defer r.dir.Close()
	name := filepath.Base(r.file.Name())
	opened, err := r.file.Stat()
	if err != nil {
		return err
	}
	if now, err := r.dir.Lstat(name); err == nil && os.SameFile(opened, now) {
		return r.file.Truncate(0)
	}
	if err := errors.Join(r.file.Close(), r.dir.RemoveAll(name)); err != nil {
		return err
	}
	r.file, err = r.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return err
}
