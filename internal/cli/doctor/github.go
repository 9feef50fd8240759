package doctor

import (
	"context"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
)

// The App's JWTs are dated this far back, so a clock that is further ahead cannot sign in.
const (
	mostSkew    = 30 * time.Second
	notableSkew = 10 * time.Second
)

// settingsPage is where the App is changed. Its address depends on who owns the App.
const settingsPage = `the App's settings (Settings, Developer settings, GitHub Apps)`

func checkGitHub(ctx context.Context, cfg *config.Config, used []usedRole) []Finding {
	g := cfg.GitHub
	settings, err := github.LoadConfig(cfg)
	if err != nil || g.AppID == 0 {
		return nil // The file's check has said so.
	}
	client, err := github.New(settings)
	if err != nil {
		return []Finding{fail("app key", "%v", err).fix("check github.private_key_file and ca_file")}
	}
	defer client.Close()
	ctx, stop := context.WithTimeout(ctx, 5*time.Minute)
	defer stop()

	asked := time.Now()
	app, theirs, err := client.Registration(ctx)
	var findings []Finding
	if !theirs.IsZero() {
		findings = append(findings, judgeClock(asked, time.Now(), theirs))
	}
	switch status := github.Status(err); {
	case status == http.StatusUnauthorized || status == http.StatusNotFound:
		return append(findings, fail("app key", "GitHub does not accept the key for App %d: %s", g.AppID, record.Explain(err)).
			fix("check the clock, github.url and github.app_id, or generate a new private key in %s", settingsPage))
	case err != nil:
		return append(findings, fail("app key", "GitHub cannot be asked: %s", record.Explain(err)).
			fix("let this machine reach %s; a proxy goes in HTTPS_PROXY, and a private CA in ca_file", g.APIURL))
	}
	manifest, err := github.AppManifest()
	if err != nil {
		return append(findings, fail("permissions", "%v", err).fix("install Paddock again"))
	}
	return slices.Concat(findings,
		[]Finding{judgeKeyFile(g.PrivateKeyFile, app)},
		judgePermissions(app, manifest, cfg, used),
		[]Finding{judgeEvents(app, manifest), judgeSignIn(app, g)},
		checkInstallations(ctx, client, app, g),
		checkWebhook(ctx, client, cfg),
		checkCI(ctx, client, cfg, app.Owner.Login),
	)
}

// judgeClock compares GitHub's time with the span of the request in which it was read.
func judgeClock(asked, answered, theirs time.Time) Finding {
	skew, way := asked.Sub(theirs), "ahead of"
	if behind := theirs.Sub(answered); behind > skew {
		skew, way = behind, "behind"
	}
	if skew < notableSkew {
		return good("clock", "it agrees with GitHub's")
	}
	finding := warn("clock", "it is %s %s GitHub's", skew.Round(time.Second), way)
	if skew > mostSkew {
		finding.Status = Fail
	}
	return finding.fix("keep it set by NTP: timedatectl set-ntp true")
}

func judgeKeyFile(path string, app github.Registration) Finding {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o004 != 0 {
		return warn("app key", "GitHub accepts it as the App %s, but every user may read its file", app.Slug).fix("chmod o-r %s", path)
	}
	return good("app key", "GitHub accepts it as the App %s", app.Slug)
}

// lacking returns those of the wanted permissions that are not granted.
func lacking(granted, wanted tokens.Permissions) tokens.Permissions {
	missing := maps.Clone(wanted)
	maps.DeleteFunc(missing, granted.Allows)
	return missing
}

func judgePermissions(app github.Registration, manifest github.Manifest, cfg *config.Config, used []usedRole) []Finding {
	const grant = `add that under "Permissions & events" in ` + settingsPage + ", and accept the change on each installation"
	var findings []Finding
	if missing := lacking(app.Permissions, manifest.Permissions); len(missing) > 0 {
		findings = append(findings, fail("permissions", "the App lacks what app.yml asks for: %s", missing).fix(grant))
	}
	spare := lacking(manifest.Permissions, app.Permissions)
	spare = lacking(tokens.Permissions{tokens.Administration: tokens.Read}, spare) // It shows what a workflow's token may do by default.
	var ofRoles byRole
	for _, role := range used {
		spare = lacking(role.Permissions, spare)
		if missing := lacking(app.Permissions, role.Permissions); len(missing) > 0 {
			ofRoles.add(role.Name, fail("permissions", "the App lacks what the role asks for: %s", missing).fix(grant))
		}
	}
	findings = append(findings, ofRoles.list()...)
	for _, ceiling := range cfg.Ceilings() {
		spare = lacking(ceiling.Permissions, spare)
		missing := lacking(app.Permissions, ceiling.Permissions)
		finding := warn("permissions", "the App lacks what the ceiling lets repositories ask for: %s", missing).fix(grant)
		if len(missing) > 0 && !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	if len(spare) > 0 {
		findings = append(findings, warn("permissions", "the App has what neither Paddock nor any role needs: %s", spare).
			fix("remove that in %s, since the App's key can use it", settingsPage))
	}
	if len(findings) == 0 {
		return []Finding{good("permissions", "the App has what app.yml and the roles need, and no more")}
	}
	return findings
}

func judgeEvents(app github.Registration, manifest github.Manifest) Finding {
	missing := slices.DeleteFunc(slices.Clone(manifest.Events), func(event string) bool { return slices.Contains(app.Events, event) })
	const tick = `tick that under "Subscribe to events" in ` + settingsPage
	optional := map[string]string{
		github.MergeQueueEvent:        "a merge queue gets no config check",
		"push":                        "a conflict is noticed only when a session ends, and a changed schedule within six hours",
		"pull_request_review_comment": "an inline comment gets no reaction, and no answer if it starts nothing",
	}
	var losses []string
	for _, event := range missing {
		if optional[event] == "" {
			return fail("events", "the App does not subscribe to %s", strings.Join(missing, ", ")).fix(tick)
		}
		losses = append(losses, event+", so "+optional[event])
	}
	if len(losses) > 0 {
		return warn("events", "the App does not subscribe to %s", strings.Join(losses, "; nor to ")).fix(tick)
	}
	return good("events", "the App subscribes to all that app.yml lists")
}

func judgeSignIn(app github.Registration, g config.GitHub) Finding {
	switch {
	case g.ClientID == "":
		return warn("pages", "nobody can sign in to the session pages").fix("set github.client_id, github.client_secret and public_url (docs/maintainers/pages.md)")
	case app.ClientID != "" && app.ClientID != g.ClientID:
		return fail("pages", "github.client_id is not this App's").fix("set it to %s", app.ClientID)
	}
	return good("pages", "github.client_id is this App's")
}

func checkInstallations(ctx context.Context, client *github.Client, app github.Registration, g config.GitHub) []Finding {
	const check = "installation"
	install := app.URL + "/installations/new"
	var findings []Finding
	var served, working, ignored []string
	var active []*github.Installation
	for in, err := range client.Installations(ctx) {
		if err != nil {
			return append(findings, fail(check, "they cannot be listed: %s", record.Explain(err)).fix("try again"))
		}
		owner, pending := in.Account.Login, lacking(in.Permissions, app.Permissions)
		if !g.Serves(owner, app.Owner.Login) {
			if len(g.Owners) == 0 {
				ignored = append(ignored, owner)
			}
			continue
		}
		served = append(served, strings.ToLower(owner))
		if in.Suspended.IsZero() {
			active = append(active, in)
		}
		switch {
		case !in.Suspended.IsZero():
			findings = append(findings, fail(check, "that on %s is suspended", owner).fix("restore it at %s", in.URL))
		case len(pending) > 0:
			findings = append(findings, fail(check, "%s has not accepted %s", owner, pending).fix("have its owner accept at %s", in.URL))
		default:
			working = append(working, owner)
		}
	}
	if len(working) > 0 {
		findings = append(findings, good(check, "the App is installed on %s", strings.Join(working, ", ")))
	}
	if len(ignored) > 0 {
		findings = append(findings, warn(check, "only the App's owner is served, and not %s", strings.Join(ignored, ", ")).
			fix("list the accounts to serve in github.owners"))
	}
	for _, owner := range g.Owners {
		if owner != config.AnyOwner && !slices.Contains(served, strings.ToLower(owner)) {
			findings = append(findings, warn(check, "the App is not installed on %s yet", owner).fix("install it at %s", install))
		}
	}
	if len(findings) == 0 {
		return []Finding{warn(check, "the App is not installed anywhere yet").fix("install it at %s", install)}
	}
	return append(findings, checkAccess(ctx, client, active)...)
}
