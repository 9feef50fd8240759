package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// agentProcess is the Process of rows about the agent and all that it starts.
const agentProcess = "agent"

func (r *Row) stop(what string)  { r.Enforced = append(r.Enforced, what) }
func (r *Row) allow(what string) { r.NotEnforced = append(r.NotEnforced, what) }

func (r *Row) claim(stopped bool, what string) {
	if stopped {
		r.stop(what)
	} else {
		r.allow(what)
	}
}

func (r *Row) stopEach(verb string, objects []string) {
	if len(objects) > 0 {
		r.stop(verb + list(objects))
	}
}

func (r *Row) allowEach(verb string, objects []string, rest string) {
	if len(objects) > 0 {
		r.allow(verb + list(objects) + rest)
	}
}

// denyPaths adds what the lists filesystem.deny and deny_write stop. They guard files, so in a workspace
// they keep nobody from the same path in git.
func (r *Row) denyPaths(workspace string, files Filesystem) {
	split := func(paths []string) (inside, outside []string) {
		for _, path := range paths {
			if len(outsideWorkspace([]string{path})) == 0 || workspace != "" && subpath.Within(path, workspace) {
				inside = append(inside, path)
			} else {
				outside = append(outside, path)
			}
		}
		return named(inside), named(outside)
	}
	denied, deniedOutside := split(files.Deny)
	fixed, fixedOutside := split(files.DenyWrite)
	r.stopEach("reading or writing ", deniedOutside)
	r.stopEach("writing ", fixedOutside)
	r.stopEach("opening the workspace's copy of ", denied)
	r.stopEach("writing the workspace's copy of ", fixed)
	if len(denied) > 0 {
		r.allow("reading " + list(denied) + " from the repository's history, through git or GitHub, if it was ever committed")
	}
	if guarded := slices.Concat(denied, fixed); len(guarded) > 0 {
		r.allow("committing another version of " + list(guarded) + " through git's index or GitHub, which needs no file")
	}
}

// credentialsRow is the credentials of any sandbox that holds placeholders.
func credentialsRow(spec Spec) Row {
	row := Row{Process: agentProcess, Area: AreaCredentials}
	row.stop("seeing the real value of a credential: it holds placeholders")
	stores := "reading the host's usual credential stores, such as ~/.ssh and ~/.aws"
	if len(outsideWorkspace(slices.Concat(spec.Filesystem.Read, spec.Filesystem.Write))) > 0 {
		stores += ", unless a list names one"
	}
	row.stop(stores)
	if spec.Filesystem.Unrestricted || len(outsideWorkspace(slices.Concat(spec.Filesystem.Read, spec.Filesystem.Write))) > 0 {
		row.allow("reading a secret that is kept in any other file of the host's that is open to it")
	}
	for _, credential := range spec.Credentials {
		if len(credential.Hosts) > 0 {
			row.allow("using " + credential.Name + " at " + list(credential.Hosts) + " while the session lasts")
		}
	}
	return row
}

func filesystemWidenings(files Filesystem) []string {
	var widenings []string
	if files.Unrestricted {
		widenings = append(widenings, "filesystem.unrestricted: the agent can read and write as Paddock's user, and so leave code that later runs outside the sandbox")
	}
	if paths := outsideWorkspace(files.Write); len(paths) > 0 {
		widenings = append(widenings, "filesystem.write: what the agent leaves in "+list(paths)+" outlives the session")
	}
	if paths := outsideWorkspace(files.Read); includesRoot(paths) {
		widenings = append(widenings, "filesystem.read: the agent can read the whole machine, less hidden paths and credential stores")
	} else if len(paths) > 0 {
		widenings = append(widenings, "filesystem.read: the agent can read "+list(paths))
	}
	if len(files.Sockets) > 0 {
		widenings = append(widenings, "filesystem.sockets: whatever serves "+list(files.Sockets)+" acts for the agent outside the sandbox")
	}
	return widenings
}

func networkWidenings(network Network) []string {
	var widenings []string
	if network.Direct {
		widenings = append(widenings, "network.direct: connections can go around the gateway, so no host list or record applies to them")
	}
	if allowsAnyHost(network) {
		widenings = append(widenings, "network.allow has *: the agent can send the repository to any public host")
	}
	return widenings
}

// outsideWorkspace drops the entries that open nothing new.
func outsideWorkspace(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return filepath.IsLocal(path) && path != "~" && !strings.HasPrefix(path, "~/")
	})
}

func includesRoot(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return filepath.Clean(path) == "/" })
}

// list joins items as in a sentence: "a, b and c".
func list(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
