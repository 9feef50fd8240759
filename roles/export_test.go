package roles

import "github.com/paddock-app/paddock/internal/yamldoc"

// Variants returns, for each key of the table, a new role and one for each of the YAML values that gives the key another value.
func Variants(origin Origin, values ...string) map[string][]Role {
	variants := map[string][]Role{}
	for _, k := range keysOf(&Role{Env: map[string]string{"NAME": ""}}) {
		all, seen := []Role{newRole("r")}, map[string]bool{newRole("r").Digest(): true}
		for _, text := range values {
			role, valid := newRole("r"), true
			v := yamldoc.Parse([]byte("key: "+text), func(int, string, string) { valid = false }, func(int, string, string) {}).Fields()[0]
			if k.read(v, &role) && valid && !seen[role.Digest()] {
				role.Origins[k.name] = []Origin{origin}
				all, seen[role.Digest()] = append(all, role), true
			}
		}
		variants[k.name] = all
	}
	return variants
}
