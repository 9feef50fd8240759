package jail

// ResolveList returns the host paths that a role's list names, as a jail would read them.
func ResolveList(key string, entries []string, workspace string) ([]string, error) {
	paths, err := resolveList(key, entries, workspace)
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = path.real
	}
	return resolved, err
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

// Within reports whether a clean path is dir or lies under it.
func Within(path, dir string) bool { return within(path, dir) }
