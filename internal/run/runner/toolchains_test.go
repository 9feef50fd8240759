package runner_test

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// client is a real program that is told of nothing but the registry's address, $SITE, and prints what it fetched.
type client struct {
	name string
	// find returns the program, which the script has as $CLIENT, and what the role must list to read it.
	find   func(*testing.T) (program, dir string)
	script string
}

func onPath(name string) func(*testing.T) (string, string) {
	return func(t *testing.T) (string, string) {
		t.Helper()
		return testenv.Program(t, name), "/usr"
	}
}

func fromNPM(name, program string) func(*testing.T) (string, string) {
	return func(t *testing.T) (string, string) {
		t.Helper()
		dir := testenv.NPMClient(t, name)
		return filepath.Join(dir, program), dir
	}
}

func fromConda(name, program string) func(*testing.T) (string, string) {
	return func(t *testing.T) (string, string) {
		t.Helper()
		dir := testenv.CondaPackage(t, name)
		return filepath.Join(dir, "bin", program), dir
	}
}

func withPython(module string) func(*testing.T) (string, string) {
	return func(t *testing.T) (string, string) {
		t.Helper()
		return testenv.SystemPython(t, module), "/usr"
	}
}

func clients() []client {
	const (
		// A JVM that runs for a second is quicker without its optimising compiler. This comes after Paddock's options.
		briefJVM = `export _JAVA_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"; `
		maven    = briefJVM + `echo "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
			<parent><groupId>farm</groupId><artifactId>gate</artifactId><version>1</version></parent>
			<repositories><repository><id>central</id><url>$SITE</url></repository></repositories></project>" >pom.xml
			$CLIENT -B -q validate >&2; grep -o hello ~/.m2/repository/farm/gate/1/gate-1.pom`
		npmProject = `echo '{"dependencies":{"gate":"1.0.0"}}' >package.json; `
		installed  = ` >&2; cat node_modules/gate/greeting`
	)
	return []client{
		{"pnpm", fromNPM("pnpm", "bin/pnpm.cjs"), npmProject + `node $CLIENT install --registry $SITE --fetch-retries=0 --config.update-notifier=false` + installed},
		{"Yarn 1", fromNPM("yarn", "bin/yarn.js"), npmProject + `echo 'disable-self-update-check true' >.yarnrc; node $CLIENT install --registry $SITE` + installed},
		{"Yarn 4", fromNPM("@yarnpkg/cli-dist", "bin/yarn.js"), npmProject +
			`YARN_NPM_REGISTRY_SERVER=$SITE YARN_NODE_LINKER=node-modules YARN_ENABLE_TELEMETRY=0 YARN_HTTP_RETRY=0 node $CLIENT install` + installed},
		{"Node 22", fromConda("nodejs", "node"), `$CLIENT -e 'fetch(process.env.SITE + "/greeting").then(r => r.text()).then(console.log)' 2>&1
			$CLIENT -e 'process.emitWarning("its own")' 2>&1 | grep -q 'its own'`},
		{"pip", withPython("pip"), `$CLIENT -m pip install --disable-pip-version-check --retries 0 -i $SITE/simple --target lib gate >&2; cat lib/gate/greeting`},
		{"uv", fromConda("uv", "uv"), `$CLIENT pip install --python /usr/bin/python3 -i $SITE/simple --target lib gate; cat lib/gate/greeting`},
		{"httpx", withPython("httpx"), `$CLIENT -c 'import httpx, sys; print(httpx.Client().get(sys.argv[1]).text)' $SITE/greeting`},
		{"requests", withPython("requests"), `$CLIENT -c 'import requests, sys; print(requests.get(sys.argv[1]).text)' $SITE/greeting`},
		{"Cargo", onPath("cargo"), `mkdir src; touch src/lib.rs
			printf '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\ngate = {version = "1", registry = "farm"}\n' >Cargo.toml
			RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_SPARSE_REGISTRY=true CARGO_REGISTRIES_FARM_INDEX=sparse+$SITE/index/ cargo fetch # Before 1.68 it must be asked for.
			cat ~/.cargo/registry/src/*/gate-1.0.0/greeting`},
		{"Maven", onPath("mvn"), maven},
		{"Maven 3.9", fromConda("maven", "mvn"), maven},
		{"Gradle", fromConda("gradle", "gradle"), briefJVM + `echo "def found = buildscript.configurations.detachedConfiguration(buildscript.dependencies.create('farm:gate:1@txt'))
			buildscript.repositories.maven { url = '$SITE' }
			println found.singleFile.text; System.out.flush()" >settings.gradle
			$CLIENT --no-daemon -q help | grep -x hello`},
		{"Bundler", onPath("bundle"), `echo "source '$SITE'; gem 'gate'" >Gemfile; BUNDLE_PATH=vendor bundle install --retry 0 >&2; cat vendor/ruby/*/gems/gate-1.0.0/greeting`},
	}
}

// The clients that are quick enough for every run are in TestToolsWorkWithNoSetUp.
func TestPackageManagersFetchThroughTheGateway(t *testing.T) {
	t.Parallel()
	testenv.Slow(t, "it runs package managers")
	for _, c := range clients() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			program, dir := c.find(t)
			h := newHost(t)
			site := h.serveSite(registry())
			// A credential's host and a rule hold the site to what a preset's host is held to.
			h.set(`credentials: {SITE_KEY: {value: "${SITE_KEY}", hosts: [%q]}}`, site)
			const downloadsOnly = `forbid(principal, action == Action::"http:request", resource) unless { ["GET", "HEAD"].contains(context.input.method) };`
			got, result := h.sh(fmt.Sprintf(`env: {SITE: "https://%s", CLIENT: %q}, credentials: [SITE_KEY], sandbox: {policy: %q, filesystem: {read: [%q]}}`,
				site, program, downloadsOnly, dir), c.script)
			tallies := result.Decisions.Tallies
			if got != "hello" || len(tallies) == 0 || slices.ContainsFunc(tallies, func(t policy.Tally) bool { return !t.Allowed }) {
				t.Errorf("got %q with the decisions %+v, want hello through the gateway and no refusal", got, tallies)
			}
		})
	}
}

func TestCargoFetchesADependencyThatNamesSSH(t *testing.T) {
	t.Parallel()
	testenv.Slow(t, "it runs Cargo")
	testenv.Program(t, "cargo")
	h := newHost(t)
	hub, _ := h.joinGitHub()
	host, _, _ := strings.Cut(strings.TrimPrefix(hub.URL(), "https://"), ":")
	got, _ := h.sh("", `crate() { mkdir src; touch src/lib.rs; printf '[package]\nname = "%s"\nversion = "1.0.0"\n[dependencies]\n%s\n' "$1" "$2" >Cargo.toml; }
		git clone -q `+hub.URL()+`/$PADDOCK_REPO.git gate
		(cd gate; crate gate ''; git add -A; git commit -qm Crate; git push -q origin HEAD:refs/heads/$PADDOCK_BRANCH)
		crate app "gate = {git = 'ssh://git@`+host+`/$PADDOCK_REPO.git', branch = '$PADDOCK_BRANCH'}"
		cargo fetch; cat ~/.cargo/git/checkouts/*/*/greeting`)
	wantText(t, "the dependency", got, "hello")
}

func TestASandboxIsAnOrdinaryMachine(t *testing.T) {
	t.Parallel()
	got, _ := newHost(t).sh("env: {JAVA_TOOL_OPTIONS: -Xmx1g}", `echo $USER $LOGNAME $(id -un) $(cat /etc/hostname) $(printf é | wc -m) ${JAVA_TOOL_OPTIONS##* } \
		$(cut -c1 /sys/devices/system/cpu/possible)`)
	wantText(t, "the output", got, "agent agent agent paddock 1 -Xmx1g 0")
}

func TestASandboxsServerAnswersAtEachOfItsAddresses(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	testenv.Program(t, "curl")
	got, result := newHost(t).sh("", `node -e '
		const execFile = require("util").promisify(require("child_process").execFile);
		const server = require("http").createServer((_, w) => w.end("own")).listen(0, "0.0.0.0", async () => {
			for (const host of ["0.0.0.0", "127.0.0.2", "127.3.2.1", require("os").hostname()]) {
				const url = "http://" + host + ":" + server.address().port;
				console.log(await (await fetch(url)).text());
				if (host !== "127.3.2.1") console.log((await execFile("curl", ["-sS", url])).stdout); // Before 7.86 it knows no range.
			}
			process.exit();
		})'`)
	if got != strings.TrimSpace(strings.Repeat("own\n", 7)) || len(result.Decisions.Tallies) > 0 {
		t.Errorf("got %q with the decisions %+v, want seven answers and nothing at the gateway", got, result.Decisions.Tallies)
	}
}

// A Go server that listens on every address gives its own as [::].
func TestAGoClientReachesTheAddressThatItsServerReports(t *testing.T) {
	t.Parallel()
	exempt, _ := newHost(t).sh("", `echo "$NO_PROXY"`)
	proxyFor := (&httpproxy.Config{HTTPProxy: "http://gateway", NoProxy: exempt}).ProxyFunc()
	for host, proxied := range map[string]bool{"[::]:8080": false, "[2001:db8::]:8080": true} {
		if proxy, err := proxyFor(&url.URL{Scheme: "http", Host: host}); err != nil || (proxy != nil) != proxied {
			t.Errorf("%s goes through %v, with the error %v", host, proxy, err)
		}
	}
}

func TestChromiumTakesAScreenshot(t *testing.T) {
	t.Parallel()
	testenv.Slow(t, "it runs Chromium")
	testenv.Program(t, "chromium")
	got, _ := newHost(t).sh("", `chromium --headless --no-sandbox --disable-gpu --screenshot=page.png 'data:text/html,hello' >&2; head -c 4 page.png`)
	wantText(t, "the screenshot", got, "PNG")
}
