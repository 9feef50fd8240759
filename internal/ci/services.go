package ci

import (
	"path"
	"regexp"
	"slices"
	"sync"
)

// service is a system other than GitHub Actions that builds a pushed branch.
type service struct {
	name string
	// files and dirs are patterns for names at the top of a repository.
	files, dirs *regexp.Regexp
}

func newService(name, files, dirs string) service { return service{name, whole(files), whole(dirs)} }

var services = sync.OnceValue(func() []service {
	const yaml = `\.ya?ml`
	return []service{
		newService("AppVeyor", `\.?appveyor`+yaml, ""),
		newService("AWS Amplify", `amplify`+yaml, ""),
		newService("AWS CodeBuild", `buildspec.*`+yaml, ""),
		newService("Azure Pipelines", `\.?(azure-pipelines|vsts-ci).*`+yaml, `\.?azure-?pipelines|\.pipelines`),
		newService("Bitbucket Pipelines", `bitbucket-pipelines`+yaml, ""),
		newService("Bitrise", `bitrise`+yaml, ""),
		newService("Buddy", `buddy`+yaml, `\.buddy`),
		newService("Buildkite", `\.?buildkite\.(ya?ml|json)`, `\.?buildkite`),
		newService("CircleCI", `circle`+yaml, `\.circleci`),
		newService("Cirrus CI", `\.cirrus\.(ya?ml|star)`, ""),
		newService("Cloud Build", `cloudbuild.*\.(ya?ml|json)`, `\.cloudbuild`),
		newService("Cloudflare", `wrangler\.(toml|jsonc?)`, ""),
		newService("Codefresh", `codefresh`+yaml, `\.codefresh`),
		newService("Codemagic", `codemagic`+yaml, ""),
		newService("CodeShip", `codeship-steps\.(ya?ml|json)`, ""),
		newService("Drone", `\.drone\.(ya?ml|star|jsonnet)`, ""),
		newService("Evergreen", `\.evergreen`+yaml, `\.evergreen`),
		newService("GitLab CI", `\.gitlab-ci`+yaml, ""),
		newService("Harness", "", `\.harness`),
		newService("Jenkins", jenkinsfile, `\.jenkins`),
		newService("Kokoro", "", `\.kokoro`),
		newService("Netlify", `netlify\.toml`, ""),
		newService("Packit", `\.?packit`+yaml, ""),
		newService("Prow", `\.prow`+yaml, `\.prow`),
		newService("Read the Docs", `\.?readthedocs`+yaml, ""),
		newService("Render", `render`+yaml, ""),
		newService("Screwdriver", `screwdriver`+yaml, ""),
		newService("Semaphore", "", `\.semaphore`),
		newService("Taskcluster", `\.taskcluster`+yaml, ""),
		newService("TeamCity", "", `\.teamcity`),
		newService("Tekton", "", `\.tekton`),
		newService("Travis CI", `\.travis`+yaml, ""),
		newService("Vercel", `vercel\.(json|ts)`, ""),
		newService("Woodpecker", `\.woodpecker`+yaml, `\.woodpecker`),
		newService("Xcode Cloud", "", `ci_scripts`),
		newService("Zuul", `\.?zuul`+yaml, `\.?zuul\.d`),
	}
})

const jenkinsfile = `jenkinsfile.*|.*\.jenkinsfile`

// whole returns what matches a whole name, in any case.
func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?is)^(` + pattern + `)$`) }

func matching(pattern *regexp.Regexp, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !pattern.MatchString(name) })
}

// readOtherServices looks at the base too, since some services take their configuration from there.
func (r *reader) readOtherServices() {
	for _, from := range r.own() {
		top := r.list(from, ".")
		add := func(name, file string) {
			r.add(Exposure{Kind: OtherService, Name: file, File: file, What: "configuration for " + name + ", whose secrets Paddock cannot see"})
		}
		for _, s := range services() {
			for _, file := range matching(s.files, top) {
				add(s.name, file)
			}
			for _, dir := range matching(s.dirs, top) {
				files := matching(whole(`.*\.(ya?ml|json|kts)`), r.list(from, dir))
				if len(files) == 0 {
					add(s.name, dir)
				}
				for _, file := range files {
					add(s.name, path.Join(dir, file))
				}
			}
		}
		for _, dir := range matching(whole(`\.?ci|jenkins`), top) {
			for _, file := range matching(whole(jenkinsfile), r.list(from, dir)) {
				add("Jenkins", path.Join(dir, file))
			}
		}
	}
}
