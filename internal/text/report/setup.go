package report

import (
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// addSetupTrouble shows the end of the log if a step failed, since that is where the remedy is.
func addSetupTrouble(p *page, setup workspace.Preparation) {
	i := slices.IndexFunc(setup.Steps, workspace.Step.Failed)
	if i < 0 {
		return
	}
	if !setup.Unfinished {
		p.add("⚠️ **The workspace was incomplete:** " + p.text(setup.Steps[i].Failure) + ".")
		if failed, _, found := strings.Cut(setup.Log, "\n$ "); found && i == 0 {
			setup.Log = failed
		}
	}
	addLogEnd(p, setup.Log, p.width)
}

func addSetup(p *page, s Session) {
	setup := s.Setup
	if len(setup.Steps) == 0 {
		return
	}
	p.add("### Set-up")
	table(p, []string{"Step", "Time", "Result"}, setup.Steps, func(step workspace.Step) []string {
		result := "done"
		if step.Failed() {
			result = "⚠️ " + p.text(step.Failure)
		}
		return []string{p.code(step.Name), step.Duration.Round(100 * time.Millisecond).String(), result}
	})
	p.add(cacheUseText(p, setup.Cache))
	if len(setup.LeftOut) > 0 {
		p.add("Set-up created or changed these, so they were kept out of the work: " + p.codes(setup.LeftOut) + ".")
	}
	p.fold("Set-up's log", func() {
		addLogEnd(p, setup.Log, 4*p.width)
		p.add("The operator can read all of it with " + sessionCommand(p, "logs --setup", s.ID) + ".")
	})
}

func cacheUseText(p *page, use workspace.CacheUse) string {
	text := "There was no cache to start from."
	switch {
	case use.Reused != "":
		text = "These steps did not run again. The session had a private copy of the cache and of the workspace that they prepared at commit " +
			p.code(use.Reused[:min(len(use.Reused), 12)]) + " on " + use.RanAt.UTC().Format("2 January at 15:04 MST") + ", since nothing that they read has changed."
	case use.RestoredBytes > 0:
		text = "It started from a private copy of the cache (" + units.BytesSize(float64(use.RestoredBytes)) + ")."
	}
	if use.Stale != "" {
		text += " Set-up had to run again: " + p.text(use.Stale) + "."
	}
	switch {
	case use.Saved:
		text += " What it left was saved for later sessions."
	case !use.Writable && use.Reused == "":
		text += " Nothing was saved, since this is not the default branch's code."
	}
	if use.Trouble != "" {
		text += " ⚠️ Could not " + p.text(use.Trouble) + "."
	}
	return text
}

func addLogEnd(p *page, log string, bytes int) {
	if len(log) > bytes {
		log = "…" + strings.ToValidUTF8(log[len(log)-bytes:], "")
	}
	block := markdown.Block("", log)
	p.spent += len(block)
	p.add(block)
}

// addSkills names the commit that each skill stood for.
func addSkills(p *page, skills []roles.PinnedSkill) {
	if len(skills) == 0 {
		return
	}
	p.add("### Skills")
	table(p, []string{"Source", "Commit"}, skills, func(s roles.PinnedSkill) []string {
		commit := p.code(s.Commit)
		if s.Stale {
			commit += " ⚠️ from the cache: the source could not be reached"
		}
		return []string{p.code(s.String()), commit}
	})
}
