package ci

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
)

// files is a tree's content by path. The path of another repository's file starts with "owner/name@ref/".
type files map[string]string

type tree struct {
	files
	prefix string
}

const symlink = "(symlink)"

func (t *tree) List(dir string) (names []string, _ error) {
	for path := range t.files {
		if rest, ok := strings.CutPrefix(path, strings.TrimPrefix(dir+"/", "./")); ok {
			name, _, _ := strings.Cut(rest, "/")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (t *tree) Read(path string) ([]byte, error) {
	switch content, found := t.files[t.prefix+path]; {
	case !found:
		return nil, fs.ErrNotExist
	case content == symlink:
		return nil, fs.ErrInvalid
	default:
		return []byte(content), nil
	}
}

const (
	ciFile   = ".github/workflows/ci.yml"
	branch   = "paddock/developer/issue-7"
	checkout = `{uses: actions/checkout@v4}`
	key      = `env: {K: "${{ secrets.KEY }}"}`
	// build is the steps of a job that runs what it checks out.
	build = `steps: [` + checkout + `, {run: go test}]`
	// head is a step that checks out the pull request.
	head = `{uses: actions/checkout@v4, with: {ref: "${{ github.event.pull_request.head.sha }}"}}`
)

func pushOf(f files) Push {
	all := &tree{files: f}
	return Push{
		Repo: "acme/app", Branch: branch, Base: "main", DefaultBranch: "main", Actor: "paddock[bot]", Author: "paddock[bot]",
		HeadFiles: all, BaseFiles: all, DefaultFiles: all,
		DefaultToken: func() (Access, error) { return ReadAccess, nil },
		Remote:       func(repo, ref string) Tree { return &tree{f, repo + "@" + ref + "/"} },
	}
}

// wantNames checks what a push exposes, and that each name accepts its own exposure.
func wantNames(t *testing.T, about string, push Push, want string) {
	t.Helper()
	found, err := Read(push, nil)
	if got := strings.Join(slices.Sorted(slices.Values(found.Names())), " "); err != nil || got != want {
		t.Errorf("%s\ngot %q, want %q: %v %v", about, got, want, found, err)
	}
	if again, _ := Read(push, found.Names()); len(again.Unaccepted()) > 0 || len(found.Unaccepted()) != len(found) {
		t.Errorf("%s\nthe names leave %v", about, again.Unaccepted())
	}
}

// flow returns a workflow with one job, whose keys are given.
func flow(on, job string) string {
	if !strings.Contains(job, "runs-on") && !strings.HasPrefix(job, "uses") {
		job += ", runs-on: ubuntu-latest"
	}
	return "on: " + on + "\njobs:\n  test: {" + job + "}\n"
}

func keyIf(exposed bool) string {
	if exposed {
		return "KEY"
	}
	return ""
}

func TestWhichEventsRunTheBranch(t *testing.T) {
	for on, runs := range map[string]bool{
		`push`: true, `[release, Push]`: true, `{push: }`: true, `create`: true, `pull_request`: true, `deployment_status`: true,
		`pull_request_review`: true, `{pull_request_review_comment: {types: [created]}}`: true,
		`release`: false, `[workflow_dispatch, merge_group, delete]`: false, `{schedule: [{cron: "0 0 * * *"}]}`: false, `workflow_call`: false,

		`{push: {branches: [main]}}`: false, `{push: {branches: main}}`: false, `{push: {branches: ["*"]}}`: false,
		`{push: {branches: ["**"]}}`: true, `{push: {branches: ["paddock/*"]}}`: false, `{push: {branches: "paddock/**"}}`: true,
		`{push: {branches: ["**", "!paddock/**"]}}`: false, `{push: {branches: ["**", "!paddock/**", "**-7"]}}`: true,
		`{push: {branches: ["!main"]}}`: true, `{push: {branches: []}}`: true,
		`{push: {branches: ["pad+ock/*/issues?-[0-9]+"]}}`: true, `{push: {branches: ["paddock/developer/issue-?"]}}`: false,
		`{push: {branches: ["paddock.developer.issue-7"]}}`: false, `{push: {branches: ["[z-a]"]}}`: true, `{push: {branches: ["+x"]}}`: true,
		`{push: {branches-ignore: [main]}}`: true, `{push: {branches-ignore: ["paddock/**"]}}`: false, `{push: {branches-ignore: ["paddock/*"]}}`: true,
		`{push: {branches-ignore: ["**", "!paddock/**"]}}`: true,
		`{push: {tags: ["**"]}}`:                           false, `{push: {tags-ignore: [v1]}}`: false, `{push: {tags: [v1], branches-ignore: [main]}}`: true,
		`{push: {paths: [docs/**]}}`: true, `{push: {branches: , tags: [v1]}}`: true,

		`{pull_request: {branches: [main]}}`: true, `{pull_request: {branches: ["release/**"]}}`: false, `{pull_request: {branches-ignore: [main]}}`: false,
		`{pull_request: {types: [closed]}}`: false, `{pull_request: {types: [closed, synchronize]}}`: true, `{pull_request: {types: labeled}}`: true,
	} {
		wantNames(t, on, pushOf(files{ciFile: flow(on, key+", "+build)}), keyIf(runs))
	}
}

func TestPathFiltersApplyOnceTheChangeIsKnown(t *testing.T) {
	for _, c := range []struct {
		filter, changed string
		runs            bool
	}{
		{`paths: [docs/**]`, "main.go", false}, {`paths: [docs/**]`, "main.go docs/a/b.md", true}, {`paths: ["*.go"]`, "a/b.go", false},
		{`paths: ["**.go"]`, "a/b.go", true}, {`paths: ["**/Makefile"]`, "Makefile", true}, {`paths: ["a/**/*.jsx?"]`, "a/b.js", true},
		{`paths: ["a/**", "!a/docs/**"]`, "a/docs/x", false}, {`paths: ["a/**", "!a/docs/**"]`, "a/docs/x a/y", true},
		{`paths: ['c\+\+/*']`, "c++/x", true}, {`paths: ["**"]`, "odd\nname", true},
		{`paths-ignore: ["**.md"]`, "a.md b/c.md", false}, {`paths-ignore: ["**.md"]`, "a.md Makefile", true},
	} {
		for _, event := range []string{"push", "pull_request"} {
			push := pushOf(files{ciFile: flow("{"+event+": {"+c.filter+"}}", key+", "+build)})
			push.Changed = func() ([]string, bool, error) { return strings.Split(c.changed, " "), true, nil }
			wantNames(t, fmt.Sprint(event, c), push, keyIf(c.runs))
		}
	}
}

func TestWhatAJobExposes(t *testing.T) {
	env := func(text string) string { return fmt.Sprintf("env: {K: %q}", text) }
	matrix := func(runsOn, matrix string) string {
		return fmt.Sprintf("runs-on: %q, strategy: {matrix: %s}", runsOn, matrix)
	}
	for job, want := range map[string]string{
		env("plain secrets.NOT"): "", env("${{ vars.secrets }} ${{ 'secrets.NOT' }} ${{ steps.secrets.outputs.x }}"): "",
		env("${{secrets.a}}${{ SECRETS.b-c }}"): "A B-C", env("${{ secrets [ 'Key' ] }}"): "KEY", env("${{ format('}}{0}', secrets.KEY) }}"): "KEY",
		env("${{ toJSON(Secrets) }}"): "secrets.*", env("${{ secrets[matrix.name] }}"): "secrets.*", env("${{ join(secrets.*) }}"): "secrets.*",
		env("${{ fromJSON(secrets.KEY).a[secrets.B] }}"): "B KEY", env("${{ secrets.KEY ~ }}"): "secrets.*", env("${{ secrets.KEY"): "KEY",
		env("${{ false && secrets.KEY || '' }}"): "KEY", env("${{ secrets.github_token }} ${{ github.token }}"): "",
		`container: {image: x, credentials: {password: "${{ secrets.KEY }}"}}`: "KEY", `environment: production`: "", `environment: production, ` + key: "KEY",

		`permissions: {}`: "", `permissions: read-all`: "", `permissions: {contents: read, id-token: none}`: "", `permissions: write-all`: "permissions.write-all",
		`permissions: {contents: read, id-token: write, pull-requests: write}`: "permissions.id-token permissions.pull-requests",

		`runs-on: [macos-15-xlarge]`: "", `runs-on: Windows-2022`: "", `runs-on: ubuntu-24.04-arm`: "", `runs-on: {labels: ubuntu-latest}`: "",
		`runs-on: self-hosted`: "runs-on.self-hosted", `runs-on: [Self-Hosted, ubuntu-latest, gpu]`: "runs-on.self-hosted+gpu",
		`runs-on: ubuntu-latest-big`: "runs-on.ubuntu-latest-big", `runs-on: {group: our pool, labels: [ubuntu-latest]}`: "runs-on.group.our_pool",
		`runs-on: "${{ vars.RUNNER || 'ubuntu-latest' }}"`: "runs-on.ci.yml.test", `runs-on: "${{ fromJSON(needs.a.outputs.b) }}"`: "runs-on.ci.yml.test",
		`runs-on: "${{ github.repository == 'acme/app' && 'big' || 'ubuntu-latest' }}"`:   "runs-on.big",
		`runs-on: "${{ github.repository == 'other/app' && 'big' || 'ubuntu-latest' }}"`:  "",
		matrix("${{ matrix.os }}", "{os: [ubuntu-latest, macos-14]}"):                     "",
		matrix("${{ matrix.os }}-latest", "{os: [ubuntu, windows]}"):                      "",
		matrix("ubuntu-${{ matrix.v }}", "{v: [22.04, 24.04]}"):                           "",
		matrix("${{ matrix.os }}", "{os: [ubuntu-latest], include: [{os: self-hosted}]}"): "runs-on.self-hosted",
		matrix("${{ matrix.t.os }}", "{t: [{os: ubuntu-latest}, {os: [mine]}]}"):          "runs-on.mine",
		matrix("${{ matrix.os || 'mine' }}", "{include: [{go: old}]}"):                    "runs-on.mine",
		matrix("${{ matrix.os }}", "{os: [{group: ours}]}"):                               "runs-on.ci.yml.test",
		matrix("${{ matrix.os }}", `{os: "${{ fromJSON(vars.OS) }}"}`):                    "runs-on.ci.yml.test",
		matrix("${{ matrix.os }}", `{os: [ubuntu-latest], include: "${{ vars.MORE }}"}`):  "runs-on.ci.yml.test",
		matrix("${{ matrix.os }}", `"${{ fromJSON(vars.ALL) }}"`):                         "runs-on.ci.yml.test",
	} {
		wantNames(t, job, pushOf(files{ciFile: flow("push", job+", "+build)}), want)
	}
}

func TestAJobIsSkippedOnlyIfItsConditionIsCertainlyFalse(t *testing.T) {
	for condition, runs := range map[string]string{
		`false`: "", `${{ false }}`: "", "${{ false }}\n": "push pull_request", `${{ false }} && ${{ false }}`: "push pull_request",
		`github.ref == 'refs/heads/main'`: "", `github.ref != 'refs/heads/main'`: "push pull_request", `github.ref_name == 'main'`: "",
		`startsWith(github.ref, 'refs/tags/')`: "", `contains(github.ref, 'pull')`: "pull_request", `github.ref == 'refs/pull/9/merge'`: "pull_request",
		`github.ref == format('refs/heads/{0}', github.event.repository.default_branch)`: "",
		`GitHub.Event_Name == 'PUSH'`: "push", `!(github.event_name == 'push')`: "pull_request", `github['event_name'] != 'push' && vars.X`: "pull_request",
		`false && false || true`: "push pull_request", `false && (false || true)`: "", `vars.X || false`: "push pull_request",
		`github.actor == 'dependabot[bot]'`: "", `github.repository_owner == 'acme'`: "push pull_request",
		`github.event.pull_request.head.repo.full_name != github.repository`: "push", `github.event.action == 'closed'`: "push",
		`contains(github.event.pull_request.labels.*.name, 'safe')`: "push pull_request", `always() && false`: "",
		`startsWith(github.event.ref, 'refs/tags')`: "pull_request",
		`'' == 0`: "push pull_request", `null == ''`: "push pull_request", `1 > 2`: "push pull_request", `false &&`: "push pull_request",
	} {
		for _, on := range []string{"push", "pull_request"} {
			job := fmt.Sprintf("if: %q, %s, %s", condition, key, build)
			wantNames(t, on+" "+condition, pushOf(files{ciFile: flow(on, job)}), keyIf(slices.Contains(strings.Fields(runs), on)))
		}
	}
}

func TestPrivilegedJobsCountIfTheyMayFetchTheBranch(t *testing.T) {
	run := func(script string) string { return fmt.Sprintf("{run: %q}", script) }
	js := func(script string) string {
		return fmt.Sprintf("{uses: actions/github-script@v7, with: {script: %q}}", script)
	}
	ref := func(ref string) string { return fmt.Sprintf("{uses: Actions/Checkout@v4, with: {Ref: %q}}", ref) }
	composite := func(step string) string {
		return "inputs: {ref: {default: main}}\nruns: {using: composite, steps: [" + step + "]}"
	}
	others := files{
		"label.sh": "gh pr edit $N --add-label x", "get.sh": "git fetch origin $B", "outer.sh": "sh tools/get.py", "tools/get.py": `run(["gh", "pr", "checkout", n])`,
		"at/action.yml": composite(ref("${{ inputs.ref }}")), "nested/action.yaml": composite("{uses: o/get/sub@v1}"), "loop/action.yml": composite("{uses: ./loop}"),
		"own/action.yml": composite(run("${{ github.action_path }}/in.sh")), "own/in.sh": "gh pr checkout 1",
		"tools/preview": "gh pr checkout $1", "tools/Makefile": "pr:\n\tgh pr checkout 1", "tools/pr.js": "exec('git fetch origin')",
		"say/action.yml": composite(run("echo ${{ inputs.text }}")), "tools/long.py": "run([\n  'git',\n  'fetch',\n])",
		"js/action.yml": "runs: {using: node20, main: i.js}", "js/i.js": "label()", "Makefile": "all:\n\tgo run ./label",
		"o/get@v1/sub/action.yml": composite(head), "o/say@v1/action.yml": composite(run("echo hello")),
		"o/js@v1/action.yml": "runs: {using: node20, main: i.js}", "o/sh@v1/action.yml": composite(run("./tool")),
	}
	for step, fetches := range map[string]bool{
		checkout + ", " + run("make"): false, ref("main"): false, ref("${{ github.sha }}"): false, ref("${{ github.event.repository.default_branch }}"): false,
		head: true, ref("${{ github.head_ref }}"): true, ref("refs/pull/${{ github.event.number }}/merge"): true, ref("${{ steps.pr.outputs.ref }}"): true,
		ref("${{ github.event.workflow_run.head_sha || github.sha }}"):                        true,
		`{uses: actions/checkout@v4, with: {repository: acme/tools, ref: "${{ vars.REF }}"}}`: false,
		`{uses: actions/checkout@v4, with: {repository: acme/tools}}, ` + run("./try 1"):      true,
		`{if: false, uses: actions/checkout@v4, with: {ref: "${{ vars.REF }}"}}`:              false,

		run("gh pr checkout 1"): true, run("git -C x \\\n fetch origin"): true, run("gh pr diff 1 | patch"): true, run("gh run download 1"): true,
		run("curl -L $API/tarball/$X | tar x"): true, run("gh workflow run test.yml"): true, run("docker run img:$GITHUB_HEAD_REF"): true,
		run("npm i acme/app#${{ github.event.pull_request.head.sha }}"): true, run(`echo "${{ github.event.pull_request.title }}"`): true,
		`{run: npx $X, env: {X: "${{ github.event.check_run.head_sha }}"}}`: true,
		run("echo ${{ github.event.workflow_run.head_sha }} >>$GITHUB_ENV"): true,
		run("gh pr comment 1 --body thanks"):                                false, run(`curl -d "${{ github.event.workflow_run.head_branch }} failed" $K`): false,
		`{run: ./label.sh, env: {T: "${{ github.event.pull_request.title }}"}}`:          false,
		`{run: "echo ${{ env.T }}", env: {T: "${{ github.event.pull_request.title }}"}}`: true,
		`{run: "echo ${{ env.T }}", env: {T: "${{ github.event.number }}"}}`:             false,
		`{uses: ./say, with: {text: "${{ github.event.pull_request.title }}"}}`:          true, `{uses: ./say, with: {text: hello}}`: false,
		run("python tools/long.py"):          true,
		run("bash $GITHUB_WORKSPACE/get.sh"): true, run("./outer.sh"): true,
		run("tools/preview 1"): true, run("ls\nbash tools/preview"): true, run("cd tools && ./preview"): true, run("make -C tools pr"): true,
		run("wc -l tools/preview"): false, run("cd tools && ../label.sh"): false, js("await require('./tools/pr')({github})"): true,

		js("github.rest.repos.createCommitStatus({sha: context.payload.pull_request.head.sha})"): false,
		js("github.rest.actions.downloadArtifact({})"):                                           true, js("exec.exec('git', ['fetch'])"): true,
		`{uses: actions/download-artifact@v4}`: true, `{uses: actions/labeler@v5}`: false,

		`{uses: ./at}`: false, `{uses: ./at, with: {ref: "${{ github.head_ref }}"}}`: true, `{uses: ./nested}`: true, `{uses: ./own}`: true,
		`{uses: ./js}`: false, `{uses: ./absent}`: true, `{uses: ./loop}`: true, `{uses: ./../x}`: true,
		`{uses: o/get/sub@v1}`: true, `{uses: o/say@v1}`: false, `{uses: o/sh@v1}`: true, `{uses: o/js@v1}`: true, `{uses: o/absent@v1}`: true, `{uses: "docker://x"}`: true,
	} {
		for _, on := range []string{"pull_request_target", "issue_comment", "check_run", "check_suite", "status", "{workflow_run: {workflows: [Required]}}"} {
			f := maps.Clone(others)
			f[ciFile] = flow(on, key+", steps: ["+step+"]")
			wantNames(t, f[ciFile], pushOf(f), keyIf(fetches))
		}
	}
	for step, fetches := range map[string]bool{checkout: true, ref("${{ github.sha }}"): true, run("./get"): true, ref("main"): false, run("gh pr edit 1"): false} {
		wantNames(t, "review "+step, pushOf(files{ciFile: flow("pull_request_review", key+", steps: ["+step+"]")}), keyIf(fetches))
	}
	for step, fetches := range map[string]bool{
		"{uses: o/js@v1}": false, checkout + ", " + run("git pull; make"): false, run("gh pr checkout $N"): true, ref("${{ steps.a.outputs.b }}"): true,
	} {
		wantNames(t, "issues "+step, pushOf(files{ciFile: flow("issues", key+", steps: ["+step+"]")}), keyIf(fetches))
	}
}

func TestWorkflowsTogether(t *testing.T) {
	const (
		dir      = workflowsDir + "/"
		hosted   = "runs-on: ubuntu-latest, "
		download = key + `, steps: [{uses: actions/download-artifact@v4}]`
		local    = "uses: ./" + dir + "called.yml"
		remote   = "uses: o/r/" + dir + "called.yml@v1"
	)
	second := func(job string) string { return "  second: {" + hosted + job + "}\n" }
	after := func(name, more string) string { return "{workflow_run: {workflows: [" + name + "]" + more + "}}" }
	called := flow("workflow_call", key+", "+build)
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"no workflows":       {files{"README.md": ""}, ""},
		"what is not run":    {files{dir + "old/ci.yml": "{", dir + "ci.yml.off": "{", dir + "empty.yml": "# off", dir + "bare.yml": "on: push"}, ""},
		"the other suffix":   {files{dir + "ci.yaml": flow("push", key+", "+build)}, "KEY"},
		"not YAML":           {files{ciFile: "on: [push"}, ciFile},
		"not a workflow":     {files{ciFile: "- on", dir + "b c.yml": "on: push\njobs: [a]"}, dir + "b_c.yml " + ciFile},
		"a key twice":        {files{ciFile: "on: release\n" + flow("push", build)}, ciFile},
		"a link":             {files{ciFile: symlink}, ciFile},
		"the workflow's env": {files{ciFile: key + "\n" + flow("push", build)}, "KEY"},
		"anchors":            {files{ciFile: "x: [&e push, &k {" + key + "}]\n" + flow("*e", "<<: *k, "+build)}, "KEY"},
		"a skipped step":     {files{ciFile: flow("push", "steps: ["+checkout+", {if: false, run: x, "+key+"}]")}, "KEY"},
		"only a labeller":    {files{ciFile: flow("pull_request", key+", steps: [{uses: actions/labeler@v5}]")}, ""},

		"the workflow's permissions": {files{ciFile: "permissions: {contents: write}\n" + flow("push", build)}, "permissions.contents"},
		"the job's replace them":     {files{ciFile: "permissions: write-all\n" + flow("push", "permissions: {}, "+build)}, ""},

		"a job beside the code":  {files{ciFile: flow("pull_request_target", "steps: ["+head+"]") + second(key+", "+build)}, ""},
		"a job after the code":   {files{ciFile: flow("pull_request_target", "steps: ["+head+"]") + second("needs: test, "+key+", "+build)}, "KEY"},
		"after a skipped job":    {files{ciFile: flow("push", "if: false, "+build) + second("needs: [test], "+key+", "+build)}, ""},
		"always after that":      {files{ciFile: flow("push", "if: false, "+build) + second("needs: [test], if: '!cancelled()', "+key+", "+build)}, "KEY"},
		"jobs that need in turn": {files{ciFile: flow("push", "needs: second, "+build) + second("needs: test, "+key+", "+build)}, "KEY"},

		"artifacts of CI":        {files{ciFile: "name: CI\n" + flow("pull_request", build), dir + "b.yml": flow(after("CI", ""), download)}, "KEY"},
		"by its path":            {files{ciFile: flow("push", build), dir + "b.yml": flow(after(ciFile, ""), download)}, "KEY"},
		"artifacts of a release": {files{ciFile: "name: CI\n" + flow("release", build), dir + "b.yml": flow(after("CI", ""), download)}, ""},
		"artifacts of main":      {files{ciFile: "name: CI\n" + flow("push", build), dir + "b.yml": flow(after("CI", ", branches: [main]"), download)}, ""},
		"only after a push": {files{
			ciFile: "name: CI\n" + flow("pull_request", build), dir + "b.yml": flow(after("CI", ""), `if: "github.event.workflow_run.event == 'push'", `+download),
		}, ""},
		"a chain with a loop": {files{
			ciFile: "name: CI\n" + flow("push", build), dir + "b.yml": "name: B\n" + flow(after("CI, B", ""), build), dir + "a.yml": flow(after("B", ""), download),
		}, "KEY"},
		"after what cannot be read": {files{ciFile: "name: CI\n" + flow("release", build), dir + "a.yml": "{", dir + "b.yml": flow(after("CI", ""), download)}, dir + "a.yml KEY"},

		"inherited":     {files{ciFile: flow("push", local+", secrets: inherit"), dir + "called.yml": called}, "KEY"},
		"not passed on": {files{ciFile: flow("push", local), dir + "called.yml": called}, ""},
		"renamed":       {files{ciFile: flow("push", local+`, secrets: {key: "${{ secrets.REAL }}"}`), dir + "called.yml": called}, "REAL"},
		"the called job's environment": {
			files{ciFile: flow("push", local), dir + "called.yml": flow("workflow_call", "environment: e, "+key+", "+build)}, "KEY",
		},
		"the caller's token": {files{ciFile: flow("push", local+", permissions: {id-token: write}"), dir + "called.yml": called}, "permissions.id-token"},
		"a runner as an input": {files{
			ciFile:             flow("push", local+", with: {os: mine}"),
			dir + "called.yml": flow("{workflow_call: {inputs: {os: {default: ubuntu-latest}}}}", `runs-on: "${{ inputs.os }}", `+build),
		}, "runs-on.mine"},
		"a privileged call": {files{ciFile: flow("pull_request_target", local+", secrets: inherit"), dir + "called.yml": called}, ""},
		"a privileged call with the head": {files{
			ciFile:             flow("pull_request_target", local+`, secrets: inherit, with: {at: "${{ github.head_ref }}"}`),
			dir + "called.yml": flow("workflow_call", key+`, steps: [{uses: actions/checkout@v4, with: {ref: "${{ inputs.at }}"}}]`),
		}, "KEY"},
		"another repository's, and its own in turn": {files{
			ciFile: flow("push", "uses: o/r/"+dir+"first.yml@v1, secrets: inherit"), "o/r@v1/" + dir + "first.yml": flow("workflow_call", local+", secrets: inherit"),
			"o/r@v1/" + dir + "called.yml": called,
		}, "KEY"},
		"out of reach":    {files{ciFile: flow("push", remote+", secrets: inherit")}, "o/r/" + dir + "called.yml secrets.*"},
		"calling itself":  {files{dir + "called.yml": flow("push", local)}, dir + "called.yml"},
		"calls that grow": {files{dir + "called.yml": flow("push", local) + "  b: {" + local + "}\n  c: {" + local + "}\n  d: {" + local + "}\n"}, workflowsDir + " " + dir + "called.yml"},

		"other services": {
			files{".circleci/config.yml": "", ".travis.yml": "", "Jenkinsfile": "", "ci/Jenkinsfile.pr": "", ".buildkite/hooks/x": "", "docs/.travis.yml": "", "ci/x.sh": ""},
			".buildkite .circleci/config.yml .travis.yml Jenkinsfile ci/Jenkinsfile.pr",
		},
	} {
		wantNames(t, name, pushOf(c.files), c.want)
	}
}

func TestFactsAboutTheRepository(t *testing.T) {
	onPush, privileged := &tree{files: files{ciFile: flow("push", key+", "+build)}}, &tree{files: files{ciFile: flow("issue_comment", key+", steps: ["+head+"]")}}
	token := func(access Access) func(*Push) {
		return func(p *Push) { p.DefaultToken = func() (Access, error) { return access, nil } }
	}
	disguised := &tree{files: files{ciFile: flow("push", "if: false, "+key+", steps: [{uses: actions/github-script@v7}]")}}
	for name, c := range map[string]struct {
		change func(*Push)
		want   string
	}{
		"the default token writes":              {token(WriteAccess), DefaultToken},
		"the default token is unknown":          {token(UnknownAccess), DefaultToken},
		"no runner is GitHub's":                 {func(p *Push) { p.NoHostedRunners = true }, "runs-on.ubuntu-latest"},
		"only the branch has it":                {func(p *Push) { p.HeadFiles = onPush }, "KEY"},
		"only the base has it":                  {func(p *Push) { p.BaseFiles = onPush }, "KEY"},
		"the default branch's is not pushed":    {func(p *Push) { p.DefaultFiles = onPush }, ""},
		"the default branch's answers comments": {func(p *Push) { p.DefaultFiles = privileged }, "KEY"},
		"the branch's does not":                 {func(p *Push) { p.HeadFiles = privileged }, ""},
		"a person wrote it":                     {func(p *Push) { p.HeadFiles = disguised }, ""},
		"the agent may have":                    {func(p *Push) { p.HeadFiles, p.EditsWorkflows = disguised, true }, "KEY"},
	} {
		push := pushOf(files{ciFile: flow("push", build)})
		c.change(&push)
		wantNames(t, name, push, c.want)
	}
}

func TestANameAcceptsNothingElse(t *testing.T) {
	push := pushOf(files{
		ciFile: flow("push", key+`, runs-on: gpu, permissions: {contents: write}, name: "${{ toJSON(secrets) }}", `+build), ".circleci/config.yml": "",
	})
	const all = ".circleci/config.yml KEY secrets.* permissions.contents runs-on.gpu"
	for accepted, covers := range map[string]string{
		"key": "KEY", "secrets.KEY": "KEY", "secrets.*": "KEY secrets.*", ".circleci": ".circleci/config.yml", "gpu": "", ciFile: "", "permissions.write-all": "",
	} {
		found, _ := Read(push, []string{accepted})
		want := slices.DeleteFunc(strings.Fields(all), func(name string) bool { return slices.Contains(strings.Fields(covers), name) })
		if got := found.Unaccepted().Names(); !slices.Equal(got, want) {
			t.Errorf("%s leaves %v, want %v", accepted, got, want)
		}
	}
}

func TestAFailureIsNoAnswer(t *testing.T) {
	push, failure := pushOf(files{ciFile: flow("{push: {paths: [a]}}", build)}), errors.New("git failed")
	push.Changed = func() ([]string, bool, error) { return nil, true, failure }
	if _, err := Read(push, nil); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(flow("{push: {branches: ['p+*/**']}}", `if: "!a['b'].*.c == f(1, 'x')", `+key+", "+build))
	f.Fuzz(func(t *testing.T, workflow string) {
		push := pushOf(files{ciFile: workflow})
		found, err := Read(push, nil)
		again, errAgain := Read(push, found.Names())
		if cmp.Or(err, errAgain) != nil || len(found) < maxExposures && len(again.Unaccepted()) > 0 {
			t.Errorf("%v %v: %v", err, errAgain, again)
		}
	})
}
