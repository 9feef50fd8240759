package sandbox

func containerPosture(spec Spec, facts containerFacts) Posture {
	posture := Posture{
		Mode:      Container,
		Rows:      []Row{containerFilesystemRow(spec, facts), gatewayRow(spec), credentialsRow(spec), containerProcessesRow(spec, facts)},
		Widenings: networkWidenings(spec.Network),
		Facts:     facts.image,
	}
	if spec.Network.Direct {
		posture.Rows[1].allow("reaching the host's own ports, other containers and private addresses, as far as the engine's network does")
	}
	if spec.Build == nil {
		return posture
	}
	network := spec.buildNetwork()
	posture.Facts = append(posture.Facts, Fact{"build network", network})
	if network != noNetwork && network != gatewayNetwork {
		posture.Widenings = append(posture.Widenings,
			"build: the repository's build commands ran as root on the engine's "+network+" network, with no host list or record")
	}
	posture.Rows = append(posture.Rows,
		Row{Process: buildProcess, Area: AreaFilesystem, Enforced: []string{"writing any file of the host, or reading any but Paddock's init and certificates"}},
		buildNetworkRow(spec),
		Row{Process: buildProcess, Area: AreaCredentials, Enforced: []string{"seeing any credential or placeholder"}},
		Row{Process: buildProcess, Area: AreaProcesses, NotEnforced: []string{
			"running as root in its container, with the engine's default capabilities", "filling the engine's disk",
		}},
	)
	return posture
}

// buildProcess is the Process of rows about an image's build.
const buildProcess = "image build"

func buildNetworkRow(spec Spec) Row {
	row := Row{Area: AreaNetwork}
	if network := spec.buildNetwork(); network == gatewayNetwork {
		hosts := spec.Network
		if hosts.Direct {
			hosts.Allow, hosts.Direct = []string{"*"}, false
		}
		row = gatewayRow(Spec{Network: hosts})
	} else {
		row.claim(network == noNetwork, "reaching any host")
	}
	row.Process = buildProcess
	return row
}

func containerFilesystemRow(spec Spec, facts containerFacts) Row {
	row := Row{Process: agentProcess, Area: AreaFilesystem}
	writes := []string{"the workspace", "its own home and temp"}
	if facts.workspace.sharesGit {
		writes = append(writes, "the git directory that this worktree shares")
	}
	row.stop("writing outside " + list(writes))
	row.stop("reading anything else of the host but the files that Paddock lends it")
	row.guardWorkspace(spec, facts.workspace)
	row.allow("using whatever is in the image")
	return row
}

func containerProcessesRow(spec Spec, facts containerFacts) Row {
	row := Row{Process: agentProcess, Area: AreaProcesses}
	row.stop("seeing or signalling the host's processes, or leaving one of its own running")
	row.stop("gaining privileges, creating user namespaces or typing into a terminal")
	row.stop("connecting to the host's Unix sockets outside the workspace, the engine's included")
	for _, limit := range spec.Limits.each() {
		if facts.limited(limit.controller) {
			row.stop("using more than " + limit.text + " (held by the engine)")
		} else {
			row.allow("using more than " + limit.text + ", since the engine cannot enforce that")
		}
	}
	return row
}
