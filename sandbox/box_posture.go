package sandbox

import (
	"slices"

	"github.com/docker/go-units"
)

// interpreterProcess is the Process of rows about box mode's shell and Python.
const interpreterProcess = "shell and Python"

func boxPosture(spec Spec, facts jailFacts) Posture {
	processes := jailProcessesRow(spec, facts)
	runs := list(slices.Concat([]string{"its own command", "the shell and Python aliases"}, spec.Filesystem.Exec))
	processes.stop("starting any program but " + runs)
	processes.allow("loading code that it has written into a process that it may start")
	if len(spec.Filesystem.Exec) > 0 {
		processes.allow("starting " + list(spec.Filesystem.Exec) + " directly, which policy does not see")
	}
	posture := Posture{
		Mode:      Box,
		Rows:      []Row{agentFilesRow(spec, facts), gatewayRow(spec), credentialsRow(spec), processes},
		Widenings: slices.Concat(filesystemWidenings(spec.Filesystem.merged()), networkWidenings(spec.Network)),
		Facts:     []Fact{{"Probed", "the agent's sandbox, the shell's, and a local MCP server's when it starts"}},
	}
	posture.Rows = append(posture.Rows, interpreterRows(spec)...)
	for _, program := range spec.Programs {
		posture.Rows = append(posture.Rows, programRows(spec, program)...)
		posture.Widenings = append(posture.Widenings, programWidenings(program)...)
	}
	return posture
}

// merged counts the lists of single files with the others.
func (f Filesystem) merged() Filesystem {
	f.Read, f.Write = slices.Concat(f.Read, f.ReadFile, f.Exec), slices.Concat(f.Write, f.WriteFile)
	return f
}

// grantsRow says what a jail's lists give it, beyond the base that it can always read.
func grantsRow(process string, files Filesystem, base ...string) Row {
	row, all := Row{Process: process, Area: AreaFilesystem}, files.merged()
	row.stop("writing outside " + list(slices.Concat(named(all.Write), []string{"its own home and temp"})))
	row.stop("reading outside " + list(slices.Concat(named(slices.Concat(all.Read, all.Write)), []string{"its own home and temp"}, base)))
	row.denyPaths("", files)
	row.stopEach("opening the files that it can list in ", named(files.List))
	row.stopEach("listing or opening the files whose size it can see in ", named(files.Metadata))
	for _, note := range files.Approximations() {
		row.allow(note)
	}
	if len(all.Read)+len(all.Write) > 0 {
		row.allow("using those grants without a decision: policy does not see its own system calls")
	}
	return row
}

// Approximations says what [Box] mode cannot enforce exactly as the lists ask. Each completes
// "not stopped from …".
func (f Filesystem) Approximations() []string {
	var notes []string
	unread := slices.DeleteFunc(slices.Concat(f.Write, f.WriteFile), func(path string) bool {
		return slices.ContainsFunc(slices.Concat(f.Read, f.ReadFile), func(read string) bool { return covers(read, path) })
	})
	if len(unread) > 0 {
		notes = append(notes, "reading "+list(named(unread))+", since a mount that can be written can be read")
	}
	if len(f.Exec) > 0 {
		notes = append(notes, "reading "+list(named(f.Exec))+", since a program is read in order to run it")
	}
	if outlined := slices.Concat(f.List, f.Metadata); len(outlined) > 0 {
		notes = append(notes, "seeing "+list(named(outlined))+" as it was at the start, since list and metadata show a copy without content")
	}
	if single := slices.Concat(f.ReadFile, f.WriteFile); len(single) > 0 {
		notes = append(notes, "using the old "+list(single)+" after another process has replaced it, since a single file is mounted")
	}
	return notes
}

// covers compares two entries as they are written.
func covers(dir, path string) bool {
	return dir == path || dir == "/" || dir == "." && len(outsideWorkspace([]string{path})) == 0 ||
		len(path) > len(dir) && path[:len(dir)+1] == dir+"/"
}

// named spells out ".", and drops repeats.
func named(paths []string) []string {
	var names []string
	for _, path := range paths {
		if path == "." {
			path = "the workspace"
		}
		if !slices.Contains(names, path) {
			names = append(names, path)
		}
	}
	return names
}

func agentFilesRow(spec Spec, facts jailFacts) Row {
	row := grantsRow(agentProcess, spec.Filesystem, "the files that its program needs")
	if len(spec.Hidden) > 0 {
		row.stop("reading Paddock's configuration, key and data, or another session's files")
	}
	if spec.protectsConfiguration() {
		row.stop("changing agent, shell, editor or git configuration at the top of the workspace")
	}
	if facts.masked {
		row.allow("reading a hidden or denied path that the host replaces meanwhile in a directory open to it")
	}
	facts.noteRoot(&row)
	return row
}

func interpreterRows(spec Spec) []Row {
	files, processes := Row{Process: interpreterProcess, Area: AreaFilesystem}, Row{Process: interpreterProcess, Area: AreaProcesses}
	files.stop("reading, writing, deleting or moving a file of the session's or the host's without a decision on its resolved path")
	files.allow("reading the system directories and Python's installation, without a decision")
	files.allow("seeing the name and size of a file that policy would not let them read, in the workspace or where a list or a permit reaches")
	processes.stop("starting a command or a program without a decision")
	processes.allow("using the shell's builtins, such as cd and echo, without a decision")
	processes.stop("allocating more than " + units.BytesSize(float64(spec.shellMemory())) + " in one process, or outliving their call")
	processes.allow("running until the caller gives up or the session ends")
	return []Row{files, processes}
}

func programRows(spec Spec, program Program) []Row {
	process, lists := program.label(), program.Filesystem
	lists.Deny, lists.DenyWrite = slices.Concat(lists.Deny, spec.Filesystem.Deny), slices.Concat(lists.DenyWrite, spec.Filesystem.DenyWrite)
	network, credentials, processes := Row{Process: process, Area: AreaNetwork}, Row{Process: process, Area: AreaCredentials}, Row{Process: process, Area: AreaProcesses}
	if program.Direct {
		network.allow("reaching any address, the host's own ports and abstract sockets included, with no decision and no record")
	} else {
		network.stop("reaching any host that the agent cannot")
	}
	var held, withheld []string
	for _, credential := range spec.Credentials {
		if program.Holds(credential.Name) {
			held = append(held, credential.Name)
		} else {
			withheld = append(withheld, credential.Name)
		}
	}
	credentials.stop("seeing the real value of a credential")
	credentials.stopEach("finding in its environment ", withheld)
	if len(withheld) > 0 && !program.Direct {
		credentials.allow("using a placeholder that the agent passes it in an argument or a file")
	}
	if program.Direct {
		credentials.stopEach("using ", held)
	} else if len(held) > 0 {
		credentials.allow("using " + list(held) + " through the gateway")
	}
	processes.stop("reaching the shell, Python or an MCP server, or leaving a process running")
	processes.allow("running whatever it can read, such as hooks and scripts: one permit covers its whole process tree")
	files := grantsRow(process, lists, "system directories", "its own installation")
	if !program.Server {
		files.allow("using the files of the agent, the shell and the other programs in /tmp, which they share")
	}
	return []Row{files, network, credentials, processes}
}

func programWidenings(program Program) []string {
	var widenings []string
	all := program.Filesystem.merged()
	if program.Direct {
		widenings = append(widenings, "network.direct: "+program.label()+" connects around the gateway, so no host list or record applies to it")
	}
	if paths := outsideWorkspace(all.Write); len(paths) > 0 {
		widenings = append(widenings, "filesystem.write: what "+program.label()+" leaves in "+list(paths)+" outlives the session")
	}
	if paths := outsideWorkspace(all.Read); len(paths) > 0 {
		widenings = append(widenings, "filesystem.read: "+program.label()+" can read "+list(paths))
	}
	return widenings
}
