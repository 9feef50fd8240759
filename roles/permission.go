package roles

import (
	"slices"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/tokens"
)

// noAccess is how a file takes away a permission that an earlier layer gave.
const noAccess tokens.Level = "none"

// permissionNames leaves out organisation and account permissions: they reach past one repository.
func permissionNames() []string {
	return []string{
		"actions", "administration", "checks", "contents", "deployments", "environments", "issues",
		"metadata", "packages", "pages", "pull_requests", "repository_hooks", "repository_projects",
		"secret_scanning_alerts", "secrets", "security_events", "statuses", "vulnerability_alerts", "workflows",
	}
}

// readLevel reads the level of the permission that is v's key.
func readLevel(v yamldoc.Value) (tokens.Level, bool) {
	var levels []tokens.Level
	switch tokens.Permission(v.Key) {
	case tokens.Contents: // Every session clones.
		levels = []tokens.Level{tokens.Read, tokens.Write}
	case tokens.Metadata:
		levels = []tokens.Level{tokens.Read}
	case tokens.Workflows:
		levels = []tokens.Level{tokens.Write, noAccess}
	default:
		levels = []tokens.Level{tokens.Read, tokens.Write, noAccess}
	}
	level, ok := yamldoc.OneOf(v, "a level of that permission", levels...)
	if level == noAccess {
		level = ""
	}
	return level, ok
}

func readPermissions(v yamldoc.Value) tokens.Permissions {
	permissions := tokens.Permissions{}
	known := permissionNames()
	for _, field := range v.Among(known, func(field yamldoc.Value) { field.Unknown(known) }) {
		if level, _ := readLevel(field); level != "" {
			permissions[tokens.Permission(field.Key)] = level
		}
	}
	return permissions
}

func higherLevel(level, limit tokens.Level) bool {
	order := []tokens.Level{"", tokens.Read, tokens.Write}
	return slices.Index(order, level) > slices.Index(order, limit)
}

func permissionKey(name tokens.Permission) key {
	at := accessor[tokens.Level]{
		get: func(r *Role) tokens.Level { return r.Permissions[name] },
		set: func(r *Role, level tokens.Level) {
			if level == "" {
				delete(r.Permissions, name)
			} else {
				r.Permissions[name] = level
			}
		},
	}
	k := newKey("permissions."+string(name), scalar(readLevel, higherLevel), at)
	return k.bounded("ceiling.permissions", func(c Ceiling, limit, _ *Role) {
		if higherLevel(c.Permissions[name], at.get(limit)) {
			at.set(limit, c.Permissions[name])
		}
	})
}
