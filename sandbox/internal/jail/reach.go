package jail

import "slices"

// Reach is a Config's paths, resolved, for whoever acts on a jail's behalf from outside it.
type Reach struct {
	Workspace, Home string
	// Read, Write and Exec are what the agent's lists name, in their order.
	Read, Write, Exec []string
	ReadOnlyMounts    []string
	// Hidden includes the credential stores that no list names. Protected is configuration that later runs on the host.
	Hidden, Deny, DenyWrite, Protected []string
}

// Resolve returns what a jail of box mode would be built from.
func Resolve(config Config) (Reach, error) {
	p, err := resolveLists(config, resolve(config.Workspace))
	if err != nil {
		return Reach{}, err
	}
	reach := Reach{Workspace: p.workspace, Home: resolve(config.Home).real, ReadOnlyMounts: realPaths(resolveAll(config.ReadOnlyMounts))}
	for _, l := range []struct {
		key     string
		entries []string
		into    *[]string
	}{
		{"read", config.Read, &reach.Read}, {"read_file", config.Box.ReadFile, &reach.Read},
		{"write", config.Write, &reach.Write}, {"write_file", config.Box.WriteFile, &reach.Write}, {"exec", config.Box.Exec, &reach.Exec},
	} {
		paths, err := p.boxList(l.key, l.entries)
		if err != nil {
			return Reach{}, err
		}
		*l.into = append(*l.into, realPaths(paths)...)
	}
	hidden := slices.Concat(config.Hidden, []string{config.Scratch, "/proc", "/sys", "/dev", "/run"})
	reach.Hidden = realPaths(slices.Concat(resolveAll(hidden), p.unnamedStores()))
	reach.Deny, reach.DenyWrite = realPaths(p.deny), withLinks(p.denyWrite)
	reach.Protected = withLinks(resolveAll(agentConfiguration()))
	if config.Protect {
		protected, swept, err := protectedPaths(p.workspace)
		if err != nil {
			return Reach{}, err
		}
		reach.Protected = append(reach.Protected, withLinks(resolveAll(slices.Concat(protected, swept)))...)
	}
	return reach, nil
}

// withLinks adds the links that lead to each path, which must stay as they are too.
func withLinks(paths []hostPath) []string {
	names := realPaths(paths)
	for _, path := range paths {
		for _, l := range path.links {
			names = append(names, l.path)
		}
	}
	return names
}
