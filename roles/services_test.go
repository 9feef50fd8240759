package roles_test

import "testing"

func TestServicesAndPathAreHeldToTheModeAndTheCeiling(t *testing.T) {
	t.Parallel()
	const (
		ceiling   = "ceiling: {modes: [claude, container, box], images: [agent, 'redis:*']}\n"
		container = "sandbox: {mode: container, image: agent}, "
		redis     = "services: {db: {command: [redis-server], ready: redis-cli ping}}"
	)
	for _, c := range []struct{ operator, repository, problem string }{
		{"", redis + ", path: [.venv/bin]", ""},
		{"", container + "services: {db: {image: 'redis:7'}}", ""},
		{"", container + "services: {db: {image: 'postgres:16'}}", "ceiling.images"},
		{container + "services: {db: {image: 'postgres:16'}}", "services: {db: {image: 'postgres:16', env: {A: b}}}", ""},
		{"", "services: {db: {image: 'redis:7'}}", "which mode claude cannot run"},
		{"", "services: {db: {command: [/opt/private/bin/db]}}", "outside the workspace"},
		{"", "services: {db: {ready: 'true'}}", "needs a command or an image"},
		{"", "sandbox: {mode: box}, " + redis, "cannot run in mode box"},
		{"sandbox: {mode: none}, " + redis, "", "cannot run in mode none"},
		{"sandbox: {enforcer: claude-code}, " + redis, "", "with the enforcer claude-code"},
		{"sandbox: {filesystem: {unrestricted: true}}", redis, "cannot change in a role"},
		{"sandbox: {enforcer: claude-code}, path: bin", "", "cannot be used in mode claude with the enforcer"},
		{"", "sandbox: {mode: box}, path: bin", "cannot be used in mode box"},
		{"", "path: ../bin", "not a path inside the repository"},
		{"", "path: 'bin:/opt'", "not one directory"},
	} {
		t.Run(c.operator+c.repository, func(t *testing.T) {
			_, err := resolve(ceiling+one(c.operator), one(c.repository))
			if c.problem != "" {
				wantProblem(t, err, c.problem)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}
