package roles

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

// shellBuiltins are the commands that bash runs without starting a program, which no rule can see.
func shellBuiltins() []string {
	return strings.Fields(`. : [ alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs disown echo
		enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd read
		readarray readonly return set shift shopt source suspend test times trap true type typeset ulimit umask unalias unset wait`)
}

// checkBuiltins refuses a rule that would only look as if it held.
func (e *edit) checkBuiltins() {
	for _, p := range e.role.Sandbox.Policies {
		for _, name := range policy.GuardedCommands(p.Text) {
			if slices.Contains(shellBuiltins(), name) {
				e.fail(PolicyKey, fmt.Sprintf("has a shell:exec rule for %s, which the shell runs by itself, without a decision", yamldoc.Quote(name)),
					"remove it from the rule; the programs that it starts and the files that it opens are decided", keyMode)
				return
			}
		}
	}
}

// warnDefeatedForbids names the lists that reach what a forbid is about. Policy does not see them used.
func (e *edit) warnDefeatedForbids() {
	keys := append([]string{PolicyKey, keyPrograms, keyMCP}, filesystemKeys()...)
	if !slices.ContainsFunc(keys, e.wrote) {
		return
	}
	own := e.role.Sandbox.Filesystem
	for _, p := range e.role.Sandbox.Policies {
		for _, forbid := range policy.FileForbids(policy.Source{File: p.Origin.File, Line: p.Origin.Line, Text: p.Text}) {
			var holders []string
			if entry, found := defeats(own, own, forbid); found {
				holders = append(holders, "the agent's own tools, through "+yamldoc.Quote(entry))
			}
			for _, d := range e.role.declared() {
				if entry, found := defeats(d.Filesystem, own, forbid); found {
					holders = append(holders, d.Name+", through "+yamldoc.Quote(entry))
				}
			}
			if holders != nil {
				e.warn(fmt.Sprintf("leaves a way around the forbid %s, which does not hold for %s", yamldoc.Quote(forbid.ID), strings.Join(holders, "; ")),
					"narrow those lists, or name the files in sandbox.filesystem.deny or deny_write, which hold for every process", keys...)
			}
		}
	}
}

// defeats returns an entry of a process's lists that grants what a rule may forbid, and that the role does not deny.
func defeats(lists, role sandbox.Filesystem, forbid policy.FileForbid) (string, bool) {
	granted, closed := slices.Concat(lists.Write, lists.WriteFile), slices.Concat(lists.Deny, role.Deny)
	if forbid.Reads {
		granted = slices.Concat(lists.Read, lists.ReadFile, granted)
	} else {
		closed = slices.Concat(closed, lists.DenyWrite, role.DenyWrite)
	}
	for _, entry := range granted {
		for _, guarded := range forbid.Scope {
			shared := entry
			if holds(entry, guarded) {
				shared = guarded
			} else if !holds(guarded, entry) {
				continue
			}
			if !slices.ContainsFunc(closed, func(denied string) bool { return holds(denied, shared) }) {
				return entry, true
			}
		}
	}
	return "", false
}

// holds compares two entries as they are written. A relative one is never within an absolute one.
func holds(dir, name string) bool {
	return path.IsAbs(dir) == path.IsAbs(name) && subpath.Within(path.Join("/", name), path.Join("/", dir))
}
