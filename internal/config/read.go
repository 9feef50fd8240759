package config

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/roles"
)

const maxWorkers = 1000

// reader fills in a Config and collects the file's problems.
type reader struct {
	config   *Config
	getenv   func(string) string
	problems roles.Problems
	// ceilings holds the keys of every ceiling, which package roles reads, to check what they refer to.
	ceilings []yamldoc.Value
}

func (r *reader) read(data []byte) {
	r.readSettings(yamldoc.Parse(data, r.report, r.warn))
	r.config.GitHub.fillDefaults()
	r.readRoles(data)
}

// readSettings reads all but the ceiling and the roles.
func (r *reader) readSettings(root yamldoc.Value) {
	c := r.config
	if root.IsMap() {
		for _, v := range root.Expanding(r.getenv).Among([]string{"env_file"}, func(yamldoc.Value) {}) {
			r.readEnvFile(v)
		}
	}
	root.Expanding(r.getenv).Read(yamldoc.Readers{
		"env_file":       func(yamldoc.Value) {},
		"version":        func(v yamldoc.Value) { yamldoc.OneOf(v, "a version that this Paddock reads", "1") },
		"listen":         r.deferring(func(v yamldoc.Value) { c.Listen = readListen(v) }),
		"metrics_listen": r.deferring(func(v yamldoc.Value) { c.MetricsListen = readListen(v) }),
		"public_url":     r.deferring(func(v yamldoc.Value) { c.PublicURL = readURL(v) }),
		"data_dir":       r.deferring(func(v yamldoc.Value) { c.DataDir = r.readPath(v) }),
		"database":       r.deferring(func(v yamldoc.Value) { c.Database = readDatabase(v) }),
		"lease":          r.deferring(func(v yamldoc.Value) { c.Lease = readLease(v) }),
		"drain":          r.deferring(func(v yamldoc.Value) { c.Drain, _ = v.Duration() }),
		"workers":        r.deferring(func(v yamldoc.Value) { c.Workers = readWorkers(v) }),
		"ca_file":        func(v yamldoc.Value) { c.CAFile = r.readPath(v) },
		"private_hosts":  func(v yamldoc.Value) { c.PrivateHosts = yamldoc.List(v, yamldoc.Value.Host) },
		"link_hosts":     func(v yamldoc.Value) { c.LinkHosts = yamldoc.List(v, readLinkHost) },
		"github":         r.readGitHub,
		"docker":         r.readDocker,
		"telemetry":      r.readTelemetry,
		"notes":          r.readNotes,
		"credentials":    r.readCredentials,
		"ceiling":        func(v yamldoc.Value) { r.ceilings = append(r.ceilings, v.Fields()...) },
		"prices":         r.readPrices,
		"budgets":        c.Budgets.read,
		"repositories":   r.readRepositories,
		"signing":        r.readSigning,
		"retention":      c.Retention.read,
		"stock":          func(yamldoc.Value) {},
		"roles":          func(yamldoc.Value) {},
	})
}

func (r *reader) report(line int, cause, suggestion string) {
	r.problems = append(r.problems, roles.Problem{File: r.config.name, Line: line, Cause: cause, Suggestion: suggestion})
}

func (r *reader) warn(line int, cause, suggestion string) {
	r.config.warnings = append(r.config.warnings, roles.Problem{File: r.config.name, Line: line, Cause: cause, Suggestion: suggestion})
}

// deferring skips a setting whose variable is unset, and records the problem for the commands that need the setting.
func (r *reader) deferring(read func(yamldoc.Value)) func(yamldoc.Value) {
	return func(v yamldoc.Value) {
		name, unset := v.Unset()
		if !unset {
			read(v)
			return
		}
		r.config.deferred[v.Path()] = roles.Problem{
			File: r.config.name, Line: v.Line(),
			Cause:      fmt.Sprintf("%s needs ${%s}, which is unset or empty", v.Path(), name),
			Suggestion: "set it in Paddock's environment",
		}
	}
}

func (r *reader) readRoles(data []byte) {
	c := r.config
	// Origins appear in check runs, which must not show the host's directories.
	set, err := roles.Load(roles.File{Name: filepath.Base(c.Path), Data: data}, r.getenv)
	if problems, ok := errors.AsType[roles.Problems](err); ok {
		for _, p := range problems {
			if p.File = c.name; !slices.Contains(r.problems, p) {
				r.problems = append(r.problems, p)
			}
		}
		return
	}
	c.Roles = set
	for _, p := range set.Warnings() {
		r.warn(p.Line, p.Cause, p.Suggestion)
	}
	r.checkReferences()
}

// checkReferences finds what the roles and the ceiling rely on and the rest of the file lacks.
func (r *reader) checkReferences() {
	const enableBuilds = "add build: true under docker"
	c := r.config
	for _, role := range c.EveryRole() {
		r.checkDefined(role.Origin("credentials").Line, "roles."+role.Name+".credentials", role.Credentials)
		if role.Sandbox.Build != "" && !c.Docker.Build {
			r.report(role.Origin("sandbox.build").Line, "roles."+role.Name+".sandbox.build is set, and builds are off", enableBuilds)
		}
	}
	for _, v := range r.ceilings {
		switch v.Key {
		case "credentials":
			r.checkDefined(v.Line(), v.Path(), yamldoc.List(v, yamldoc.Value.Word))
		case "build":
			if allowed, _ := v.Bool(); allowed && !c.Docker.Build {
				v.Fail("is set, and builds are off", enableBuilds)
			}
		}
	}
}

// readPath reads a path that is absolute, or starts at the file's directory or at ~.
func (r *reader) readPath(v yamldoc.Value) string {
	if text, ok := v.Text(); !ok {
		return ""
	} else if strings.Contains(text, "-----BEGIN") {
		v.Fail("holds the contents of a PEM file", "save them in a file, and give its path")
		return ""
	}
	path, ok := v.Word()
	if !ok {
		return ""
	}
	if rest, atHome := strings.CutPrefix(path+"/", "~/"); atHome {
		if r.getenv("HOME") == "" {
			v.Fail("starts with ~, and HOME is unset", "write the whole path")
		}
		path = filepath.Join(r.getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(r.config.Path), path)
}

func readListen(v yamldoc.Value) string {
	address, _ := yamldoc.As(v, "an address and a port", "write it like 127.0.0.1:3000", func(word string) (string, bool) {
		_, port, err := net.SplitHostPort(word)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		return word, err == nil
	})
	return address
}

func readWorkers(v yamldoc.Value) int {
	workers, _ := v.Count()
	if workers > maxWorkers {
		v.Fail(fmt.Sprintf("is more than %d", maxWorkers), "give the number of sessions that this machine can run at once")
	}
	return int(min(workers, maxWorkers))
}
