package config

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// Retention says how long things are kept: those of a session from its end, and the rest from their last use.
type Retention struct {
	Transcripts, Decisions time.Duration
	// Bundles hold work that has been pushed.
	Bundles time.Duration
	// Unpublished bundles and Stranded workspaces hold the only copy of somebody's work.
	Unpublished, Stranded time.Duration
	Deliveries            time.Duration
	// Mirrors covers a repository's caches too.
	Mirrors time.Duration
}

// Forever is a period that never ends.
const Forever time.Duration = math.MaxInt64

const (
	day = 24 * time.Hour
	// redeliveryWindow is how long Enterprise Server can repeat a delivery.
	redeliveryWindow = 7 * day
)

func defaultRetention() Retention {
	return Retention{
		Transcripts: 90 * day, Decisions: 90 * day, Bundles: 7 * day,
		Unpublished: Forever, Stranded: Forever, Deliveries: 14 * day, Mirrors: 30 * day,
	}
}

func (r *Retention) read(v yamldoc.Value) {
	period := func(into *time.Duration) func(yamldoc.Value) {
		return func(v yamldoc.Value) {
			if d, ok := yamldoc.As(v, "a period above zero", "write it like 30d or 12h, or write forever", parsePeriod); ok {
				*into = d
			}
		}
	}
	v.Read(yamldoc.Readers{
		"transcripts": period(&r.Transcripts),
		"decisions":   period(&r.Decisions),
		"bundles":     period(&r.Bundles),
		"unpublished": period(&r.Unpublished),
		"stranded":    period(&r.Stranded),
		"mirrors":     period(&r.Mirrors),
		"deliveries": func(v yamldoc.Value) {
			if period(&r.Deliveries)(v); r.Deliveries < redeliveryWindow {
				v.Fail("is less than 7d, so a delivery that GitHub repeats could be acted on twice", "write 7d or more")
			}
		},
	})
}

func parsePeriod(word string) (time.Duration, bool) {
	word = strings.ToLower(word)
	if word == "forever" {
		return Forever, true
	}
	if count, inDays := strings.CutSuffix(word, "d"); inDays {
		days, err := strconv.ParseUint(count, 10, 16)
		return time.Duration(days) * day, err == nil && days > 0
	}
	period, err := time.ParseDuration(word)
	return period, err == nil && period > 0
}
