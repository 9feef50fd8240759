// Package doctor is `paddock doctor`: it tries for real what the service relies on, and gives a
// remedy for whatever does not work. It changes nothing on GitHub.
package doctor

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/roles"
)

// Options choose among the checks.
type Options struct {
	// TryKeys shows each agent's key to its provider, in a request that costs nothing.
	TryKeys bool
}

// Run examines the operator's file at path, this machine and the App. A program that calls it must
// be able to open a sandbox.
func Run(ctx context.Context, path string, opts Options) Report {
	cfg, err := config.Load(path)
	if err != nil {
		return Report{Findings: append(fileProblems(err), checkUser(), checkGit(ctx))}
	}
	inUse := rolesInUse(cfg)
	checks := []func() []Finding{
		func() []Finding { return checkFile(cfg) },
		func() []Finding { return []Finding{checkUser(), checkGit(ctx), checkDisk(cfg.DataDir)} },
		func() []Finding { return checkSigning(ctx, cfg.Signing) },
		func() []Finding { return checkStore(ctx, cfg) },
		func() []Finding { return checkSandboxes(ctx, cfg, inUse) },
		func() []Finding { return checkKeys(ctx, inUse, opts.TryKeys) },
		func() []Finding { return checkGitHub(ctx, cfg, inUse) },
	}
	found := make([][]Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() { found[i] = check() })
	}
	running.Wait()

	// People paste this report into public places, and it quotes other programs.
	findings, secrets := slices.Concat(found...), cfg.Secrets()
	for i := range findings {
		findings[i].Detail, findings[i].Remedy = secrets.Redact(findings[i].Detail), secrets.Redact(findings[i].Remedy)
	}
	return Report{Findings: findings}
}

func checkFile(cfg *config.Config) []Finding {
	findings := []Finding{good("config", "%s is complete", cfg.Path)}
	if err := cfg.CheckServe(); err != nil {
		findings = fileProblems(err)
	}
	warnings, _ := cfg.Review()
	for _, warning := range warnings {
		findings = append(findings, fromProblem(Warn, warning))
	}
	return findings
}

func fileProblems(err error) []Finding {
	problems, ok := errors.AsType[roles.Problems](err)
	if !ok {
		return []Finding{fail("config", "%v", err).fix(`run "paddock setup" if there is no such file yet`)}
	}
	var findings []Finding
	for _, problem := range problems {
		findings = append(findings, fromProblem(Fail, problem))
	}
	return findings
}

func fromProblem(status Status, p roles.Problem) Finding {
	return newFinding("config", status, "%s: %s", roles.Origin{File: p.File, Line: p.Line}, p.Cause).fix("%s", p.Suggestion)
}
