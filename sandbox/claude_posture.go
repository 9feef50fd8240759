package sandbox

import (
	"slices"
)

func jailPosture(spec Spec, facts jailFacts) Posture {
	if spec.Mode == Box {
		return boxPosture(spec, facts)
	}
	return Posture{
		Mode:      Claude,
		Rows:      []Row{jailFilesystemRow(spec, facts), gatewayRow(spec), credentialsRow(spec), jailProcessesRow(spec, facts)},
		Widenings: slices.Concat(filesystemWidenings(spec.Filesystem), networkWidenings(spec.Network)),
	}
}

func jailFilesystemRow(spec Spec, facts jailFacts) Row {
	files, row := spec.Filesystem, Row{Process: agentProcess, Area: AreaFilesystem}
	writes, reads := outsideWorkspace(files.Write), outsideWorkspace(slices.Concat(files.Read, files.Write))
	if facts.sharesGit {
		writes = append(writes, "the git directory that this worktree shares")
		reads = append(reads, "that git directory")
	}
	writesAll := files.Unrestricted || includesRoot(writes)
	if writesAll {
		row.allow("writing anything that Paddock's user can, files that later run on the host included")
	} else {
		row.stop("writing outside " + list(slices.Concat([]string{"the workspace", "its own home and temp"}, writes)))
	}
	if writesAll || includesRoot(reads) {
		row.allow("reading the rest of the machine")
	} else {
		row.stop("reading outside " + list(slices.Concat([]string{"the workspace", "system directories", "toolchains", "its own installation"}, reads)))
	}
	row.guardWorkspace(spec, facts.workspaceFacts)
	facts.noteRoot(&row)
	return row
}

// noteRoot adds what a jail cannot stop because root started it.
func (facts jailFacts) noteRoot(row *Row) {
	if facts.asRoot {
		row.allow("reading root's own files in the directories open to it, since Paddock runs as root")
	}
	if facts.ownsDevices {
		row.allow("changing the mode of /dev/null and its like, since Paddock runs as root")
	}
}

// workspaceFacts say how the protections in a workspace could be built.
type workspaceFacts struct{ masked, relinked, sharesGit bool }

// guardWorkspace adds the protections in the workspace of a jail, and of a container.
func (r *Row) guardWorkspace(spec Spec, facts workspaceFacts) {
	if len(spec.Hidden) > 0 {
		r.stop("reading Paddock's configuration, key and data, or another session's files")
	}
	r.denyPaths(spec.Workspace, spec.Filesystem)
	if spec.protectsConfiguration() {
		r.stop("changing agent, shell, editor or git configuration at the top of the workspace")
		r.allow("changing any other file in the workspace, build scripts and a subdirectory's configuration included, or adding a repository with hooks of its own")
	} else {
		r.allow("changing agent, shell, editor or git configuration in the workspace")
		r.allow("changing any other file in the workspace, build scripts included")
	}
	if facts.relinked {
		r.allow("replacing a protected symbolic link, until its command ends and the link is put back")
	}
	if facts.masked {
		r.allow("reading a hidden or denied path that the host replaces meanwhile in a directory open to it")
	}
}

func jailProcessesRow(spec Spec, facts jailFacts) Row {
	row := Row{Process: agentProcess, Area: AreaProcesses}
	row.stop("seeing or signalling the host's processes, or leaving one of its own running")
	row.stop("gaining privileges, creating user namespaces or typing into a terminal")
	sockets := "connecting to the host's Unix sockets"
	if len(spec.Filesystem.Sockets) > 0 {
		sockets += " other than " + list(spec.Filesystem.Sockets)
	}
	if facts.fencesSockets {
		row.stop(sockets)
	} else {
		row.stop(sockets + ", as listed by the kernel at the start")
		row.allow("connecting to a socket that appears later, or that a container serves, in a directory open to it")
	}
	row.jailLimits(spec.Limits, facts.limited)
	return row
}
