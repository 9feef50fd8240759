package sandbox

import (
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// building starts a test whose image is built, without network, by the commands.
func building(t *testing.T, commands ...string) *fixture {
	t.Helper()
	f := inContainer(t)
	f.Image, f.Build = "", &Build{BaseImage: f.Image, Commands: commands}
	f.Engine.Build, f.Engine.BuildNetwork = true, "none"
	t.Cleanup(func() {
		if images := f.images(); len(images) > 0 {
			testenv.Docker(t, append([]string{"rmi", "--force"}, images...)...)
		}
	})
	return f
}

func (f *fixture) images() []string {
	f.tb.Helper()
	return strings.Fields(testenv.Docker(f.tb, "images", "--quiet", "--no-trunc", "--filter", "label="+installationLabel+f.Engine.Dir))
}

func fact(posture Posture, name string) string {
	if i := slices.IndexFunc(posture.Facts, func(f Fact) bool { return f.Name == name }); i >= 0 {
		return posture.Facts[i].Value
	}
	return ""
}

// sibling returns a fixture for another session of the same installation.
func (f *fixture) sibling(name string) *fixture {
	other := &fixture{Spec: f.Spec, tb: f.tb, dir: f.dir}
	other.Workspace, other.Scratch = f.mkdir(name+"/work"), f.mkdir(name+"/scratch")
	return other
}

func TestThePostureNamesTheImagesDigest(t *testing.T) {
	f := inContainer(t)
	if got, want := fact(f.open().Posture(), "image digest"), testenv.Docker(t, "inspect", "--format", "{{.Id}}", f.Image); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABuiltImage(t *testing.T) {
	f := building(t, "mkdir -p /opt/bin; cp /bin/sh /opt/bin/tool\nenv >/opt/env; ls /sys/class/net >/opt/net # \\")
	f.Build.Env = []string{"PATH=/opt/bin:$PATH", `QUOTED=a "b" \ c=d`, "ROLES=the image's"}
	f.Env, f.Commands = []string{"KEY=a-placeholder", "ROLES=the role's"}, []string{"tool"}
	f.allows(`tool -c 'printf "%s\n" "$QUOTED" "$ROLES"'; cat /opt/net; ! grep KEY /opt/env`, "a \"b\" \\ c=d\nthe role's\nlo")
	posture := f.open().Posture()
	if fact(posture, "build network") != "none" || !slices.Equal(f.images(), []string{fact(posture, "built image digest")}) || len(posture.Widenings) > 0 {
		t.Errorf("got %+v and %q for the images %v", posture.Facts, posture.Widenings, f.images())
	}
}

func TestThePostureSaysThatABuildHadANetwork(t *testing.T) {
	f := building(t, "ls /sys/class/net >/net")
	f.Engine.BuildNetwork = "default"
	f.allows("grep -x eth0 /net", "eth0")
	if posture := f.open().Posture(); fact(posture, "build network") != "default" || !strings.Contains(posture.Widenings[0], "default network") {
		t.Errorf("got %+v", posture)
	}
}

func TestABuildJoinsNoNetworkThatWasNotNamed(t *testing.T) {
	f := building(t, `ls /sys/class/net >/net; echo "user:x:7:7::/:" >>/etc/passwd; cp /bin/sh /tmp/sh; chmod u+s /tmp/sh`)
	f.Engine.BuildNetwork = ""
	f.Build.Env = []string{"A=${UNSET:-a}", "B=${A:+$A.b}$UNSET"}
	f.allows(`echo "$(cat /net) $B ${GOMAXPROCS-none}."`, "lo a.b none.")
}

func TestABuiltImageCannotBeNamed(t *testing.T) {
	f := building(t)
	id := fact(f.open().Posture(), "built image digest")
	renamed := "renamed-" + strings.ToLower(rand.Text())
	tagged := testenv.Docker(t, "inspect", "--format", "{{index .RepoTags 0}}", id)
	testenv.Docker(t, "tag", id, renamed)
	for i, name := range []string{tagged, id, strings.TrimPrefix(id, "sha256:")[:12], renamed} {
		other := f.sibling(strconv.Itoa(i))
		other.Image, other.Build = name, nil
		other.refusesToOpen("comes from a repository's build")
		other.Image, other.Build = "", &Build{BaseImage: name}
		other.refusesToOpen("comes from a repository's build")
	}
	f.must(f.open().Close())
}

func TestWhatPeopleMakeFromABuiltImageIsNotRemoved(t *testing.T) {
	f := building(t)
	built := fact(f.open().Posture(), "built image digest")
	saved := testenv.Docker(t, "commit", "--pause=false", f.containers()[0])
	f.must(f.open().Close())
	fromBuilt, fromSaved := testenv.Docker(t, "create", built), testenv.Docker(t, "create", saved)
	derived := testenv.Docker(t, "commit", fromBuilt)
	n, err := f.Engine.Sweep(t.Context())
	if n != 0 || err != nil {
		t.Errorf("removed %d containers (%v)", n, err)
	}
	testenv.Docker(t, "rm", fromBuilt, fromSaved)
	if removed, err := f.Engine.Prune(t.Context(), 0); len(removed) > 0 || err != nil {
		t.Errorf("removed %v (%v)", removed, err)
	}
	testenv.Docker(t, "rmi", saved, derived)
}

func TestSessionsThatRaceBuildOnce(t *testing.T) {
	f := building(t, "cat /proc/sys/kernel/random/uuid >/built")
	built := make([]string, 3)
	var sessions errgroup.Group
	for i := range built {
		spec := f.sibling(strings.Repeat("s", i+1)).spec()
		sessions.Go(func() error {
			sandbox, err := Open(t.Context(), spec)
			if err != nil {
				return err
			}
			var output strings.Builder
			_, err = sandbox.Run(t.Context(), Cmd{Args: []string{"cat", "/built"}, Stdout: &output})
			built[i] = output.String()
			return errors.Join(err, sandbox.Close())
		})
	}
	f.must(sessions.Wait())
	if built[0] == "" || len(slices.Compact(built)) != 1 || len(f.images()) != 1 {
		t.Errorf("the sessions saw %q in the images %v", built, f.images())
	}
	f.Build.Env = []string{"CHANGED=1"}
	if again, _ := f.sh("cat /built"); strings.Contains(built[0], again) {
		t.Error("a changed definition was not built")
	}
}

func TestABuildThatFails(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*fixture){
		"19999\n20000\nthe last words": func(f *fixture) { f.Build.Commands = []string{"seq 20000; echo the last words; exit 3"} },
		"longer than docker.build_timeout": func(f *fixture) {
			f.Build.Commands, f.Engine.BuildTimeout = []string{"sleep 600"}, 2*time.Second
		},
		"NAME=value, on one line": func(f *fixture) { f.Build.Env = []string{"A=1\nRUN true"} },
		"has no image absent:1":   func(f *fixture) { f.Build.BaseImage = "absent:1" },
	} {
		t.Run(strings.Join(strings.Fields(want), " "), func(t *testing.T) {
			f := building(t)
			change(f)
			f.refusesToOpen(want)
			f.awaitNoContainers()
			if _, err := f.Engine.Prune(t.Context(), 0); err != nil || len(f.images()) > 0 {
				t.Errorf("pruning left %v (%v)", f.images(), err)
			}
		})
	}
}

func TestPruneKeepsWhatIsInUseOrRecent(t *testing.T) {
	f := building(t)
	prune := func(engine Engine, unusedFor time.Duration, want int) {
		t.Helper()
		if removed, err := engine.Prune(t.Context(), unusedFor); err != nil || len(removed) != want {
			t.Fatalf("removed %v (%v), want %d images", removed, err, want)
		}
	}
	f.open()
	prune(f.Engine, 0, 0) // a container uses it
	f.must(f.open().Close())
	prune(Engine{Host: f.Engine.Host, Dir: f.path("another installation")}, 0, 0)

	beforeUse := time.Now()
	time.Sleep(20 * time.Millisecond) // a file's time is coarser than the clock
	f.must(f.sibling("later").open().Close())
	prune(f.Engine, time.Since(beforeUse), 0) // built before that, but used since
	prune(f.Engine, 0, 1)
	if left := f.images(); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestTheUsersShellIsTheImagesBash(t *testing.T) {
	inContainer(t).allows("sed -n 's/^agent:.*://p' /etc/passwd", "/bin/bash")
}

func TestAnImageCannotStartOrMountAnything(t *testing.T) {
	f := inContainer(t)
	id := testenv.Docker(t, "create", f.Image, "true")
	f.Image = testenv.Docker(t, "commit", "--change", "VOLUME /data /tmp", "--change", `ENTRYPOINT ["false"]`, "--change", `CMD ["x"]`,
		"--change", "USER 0", "--change", "WORKDIR /absent", "--change", "HEALTHCHECK CMD true", id)
	testenv.Docker(t, "rm", id)
	t.Cleanup(func() { testenv.Docker(t, "rmi", f.Image) })
	f.allows(`test "$(id -u)" != 0; touch /tmp/file`, "")
	f.refuses("touch /data/file", readOnly)
	if got := testenv.Docker(t, "inspect", "--format", "{{.Config.Healthcheck.Test}} {{.Config.Cmd}}", f.containers()[0]); got != "[NONE] []" {
		t.Errorf("the image's health check and command: %s", got)
	}
}
