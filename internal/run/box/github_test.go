package box_test

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/run/runner"
)

// The gateway adds the token to requests that carry no placeholder, so it is not enough to withhold the variable.
func TestAProgramWithoutTheTokenIsAStrangerToGitHub(t *testing.T) {
	t.Parallel()
	h := newHost(t, "programs: {bot: {command: [/bin/sh, -c], credentials: [GH_TOKEN]}, stranger: {command: [/bin/sh, -c], credentials: []}}")
	hub := hubtest.NewLenient(t)
	own, public := hub.CreateRepo("acme/farm", fakehub.Files{"a": "private\n"}), hub.CreateRepo("acme/fair", fakehub.Files{"a": "public\n"})
	public.MakePublic()
	token := own.Token(fakehub.Permissions{"contents": fakehub.Write})
	h.settings = fmt.Sprintf("ca_file: %s\ngithub: {url: %q}", hub.CAFile(), hub.URL())
	h.job.GitHub = &runner.GitHub{
		Repo: "acme/farm", Number: 1, Branch: "work", BotName: "paddock[bot]", BotEmail: "bot@example.com",
		Token:     func(context.Context) (string, error) { return token, nil },
		CheckPush: func(context.Context, string, string, io.Reader) error { return nil },
	}
	script := fmt.Sprintf(`'cd; git clone -q %[1]s own && cat own/a; git clone -q %[2]s fair && cat fair/a
		git -C fair push -q %[1]s HEAD:refs/heads/work && echo pushed'`, own.CloneURL(), public.CloneURL())

	h.bash("stranger "+script).says("public\n", "(github: token withheld)").neverSays("private\n").neverSays("pushed")
	h.bash("bot "+script).prints("private", "public", "pushed")
}
