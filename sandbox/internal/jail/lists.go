package jail

import "fmt"

// Denials returns the host paths that a list closes, for a sandbox that is not a jail.
func Denials(key string, entries []string, workspace string) ([]string, error) {
	paths, err := resolveList(key, entries, workspace)
	return realPaths(paths), err
}

// Grants is [Denials] for a list that opens paths, which no link in the workspace or under write may steer.
func Grants(key string, entries []string, workspace string, write []string) ([]string, error) {
	writable, err := resolveList("write", write, workspace)
	if err != nil {
		return nil, err
	}
	paths, err := resolveList(key, entries, workspace)
	for i, path := range paths {
		if path.leaves(workspace) {
			return nil, fmt.Errorf("filesystem.%s: %q follows a link out of the workspace: name its target instead", key, entries[i])
		}
		if err := refuseSteered(path, writable); err != nil {
			return nil, fmt.Errorf("filesystem.%s: %w", key, err)
		}
	}
	return realPaths(paths), err
}

// RealPaths follows the symbolic links in absolute paths, as far as they exist.
func RealPaths(paths ...string) []string { return realPaths(resolveAll(paths)) }

func realPaths(paths []hostPath) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = path.real
	}
	return resolved
}

// CredentialStores returns those of the usual stores of secrets that this host has.
func CredentialStores() []string {
	var stores []string
	for _, store := range resolveAll(credentialStores()) {
		if store.exists() {
			stores = append(stores, store.real)
		}
	}
	return stores
}
