package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/service/web/theme"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

//go:embed templates
var templateFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(theme.Templates().Funcs(template.FuncMap{
		"status": statusOf, "ago": ago, "took": took, "prose": prose, "diff": diff, "visible": markdown.Visible,
		"dollars": dollars, "number": number,
	}).ParseFS(templateFiles, "templates/*.html"))
})

// frame is what every page has around its own content.
type frame[T any] struct {
	Title string
	Page  T
	// Poll is where the page looks for updates, if there may be any.
	Poll string

	Base, Login, CSRF string
	// Watch is where a page that has no updates to look for asks whether the viewer may still see it.
	Watch string
	// Section is the part of the site that the page belongs to, and Unsent a message that it refuses.
	Section, Unsent string
}

// Head adds the script to the pages of somebody who has signed in.
func (f frame[T]) Head() theme.Head {
	head := theme.Head{Title: f.Title, Base: f.Base}
	if f.Login != "" {
		head.Script = "live.js"
	}
	return head
}

func render[T any](req *request, status int, name string, f frame[T]) {
	f.Base, f.Section, f.Unsent = req.base, cmp.Or(f.Section, "sessions"), req.http.PostForm.Get("text")
	if req.viewer != nil {
		f.Login, f.CSRF, f.Watch = req.viewer.Login, req.viewer.CSRF, req.base+cmp.Or(f.Watch, "/")+"?watch=1"
	}
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, f); err != nil {
		zerolog.Ctx(req.ctx()).Error().Err(err).Msg("a page could not be rendered")
		http.Error(req.w, "the page could not be rendered", http.StatusInternalServerError)
		return
	}
	req.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	req.w.WriteHeader(status)
	_, _ = page.WriteTo(req.w) // There is nobody left to tell.
}

// status is a session's state or, once it has finished, its outcome. Tone is a class of the style sheet.
type status struct{ Word, Tone string }

func statusOf(s *record.Session) status {
	switch {
	case s.State == record.Queued:
		return status{"queued", "quiet"}
	case s.State == record.Running && s.CancelReason != "":
		return status{"cancelling", "busy"}
	case s.State != record.Finished:
		return status{string(s.State), "busy"}
	}
	switch word := string(s.Outcome); s.Outcome {
	case roles.Failed, roles.TimedOut:
		return status{word, "bad"}
	case roles.NeedsHuman, roles.ChangesRequested:
		return status{word, "warn"}
	case roles.Cancelled:
		return status{word, "quiet"}
	default:
		return status{word, "good"}
	}
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", age/time.Hour)
	}
	return t.UTC().Format("2 Jan 2006")
}

func took(d time.Duration) string {
	if d = max(d.Round(time.Second), time.Second); d < time.Minute {
		return fmt.Sprintf("%d s", d/time.Second)
	}
	return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
}

// prose renders a model's Markdown as its comments are: with no HTML, link or image of its own.
func prose(text string) template.HTML {
	return markdown.HTML(markdown.Prose(text, 2*agent.MaxEntryText), func(string) string { return "#" })
}

type diffLine struct {
	Added bool
	Text  string
}

func diff(text string) (lines []diffLine) {
	for line := range strings.Lines(text) {
		lines = append(lines, diffLine{line[0] == '+', line})
	}
	return lines
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.2g", max(usd, 0.0001))
	}
	whole, cents, _ := strings.Cut(fmt.Sprintf("%.2f", usd), ".")
	return "$" + grouped(whole) + "." + cents
}

func number(n int64) string { return grouped(strconv.FormatInt(n, 10)) }

func grouped(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
