package roles

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

const keySchedule = "schedule"

// Schedule is when a role runs without being asked. The zero Schedule is never.
type Schedule struct {
	Cron string `json:"cron,omitempty"`
	// Timezone is an IANA name, or empty for UTC.
	Timezone string `json:"timezone,omitempty"`
	// Repositories are patterns for where it applies. Without any it applies wherever the role does.
	Repositories []string `json:"repositories,omitempty"`
}

// Times returns the expression and its zone, such as "0 3 * * * (UTC)", or "" for the zero Schedule.
func (s Schedule) Times() string {
	if s.Cron == "" {
		return ""
	}
	return s.Cron + " (" + cmp.Or(s.Timezone, "UTC") + ")"
}

func (s Schedule) String() string {
	if len(s.Repositories) == 0 {
		return s.Times()
	}
	return s.Times() + " in " + strings.Join(s.Repositories, ", ")
}

// Covers reports whether there is a schedule, and it applies in the repository "owner/name".
func (s Schedule) Covers(repository string) bool {
	matches := func(pattern string) bool { return MatchRepository(pattern, repository) }
	return s.Cron != "" && (len(s.Repositories) == 0 || slices.ContainsFunc(s.Repositories, matches))
}

// Next returns the first time after a moment, in the schedule's zone, or zero if there is none. A time that
// daylight saving skips comes when the clocks change, and one that it repeats comes only the first time.
func (s Schedule) Next(after time.Time) time.Time {
	times, err := parseCron(s.Cron)
	zone, zoneErr := time.LoadLocation(s.Timezone)
	if err != nil || zoneErr != nil {
		return time.Time{}
	}
	return times.next(after, zone)
}

// Upcoming returns the next three times.
func (s Schedule) Upcoming(after time.Time) (times []time.Time) {
	for next := s.Next(after); !next.IsZero() && len(times) < 3; next = s.Next(next) {
		times = append(times, next)
	}
	return times
}

// MayHaveSchedules reports whether any repository could have a schedule, under the set that [Load] returned.
func (s *Set) MayHaveSchedules() bool {
	// A role that does not run counts too, since another rule may let it.
	scheduled := func(s *Set) bool {
		return s.ceiling.Schedule > 0 || slices.ContainsFunc(slices.Collect(maps.Values(s.roles)), func(r Role) bool { return r.Schedule.Cron != "" })
	}
	return scheduled(s) || s.rulebook != nil && slices.ContainsFunc(s.rulebook.rules, func(rule repositoryRule) bool {
		return scheduled(s.ruled(func(other repositoryRule) bool { return other.pattern == rule.pattern }).set)
	})
}

// MayHaveScheduleIn reports whether one repository could, under the set that [Set.For] returned for it.
func (s *Set) MayHaveScheduleIn(repository string) bool {
	for _, role := range s.roles {
		if role.Schedule.Covers(repository) {
			return true
		}
	}
	return s.ceiling.Schedule > 0
}

// scheduleKind ranks no schedule above another, unless it has the same times in fewer repositories.
func scheduleKind() kind[Schedule] {
	return kind[Schedule]{
		read: readSchedule,
		show: Schedule.String,
		clone: func(s Schedule) Schedule {
			s.Repositories = slices.Clone(s.Repositories)
			return s
		},
		excess: func(s, limit Schedule) (Schedule, bool) {
			fewer := len(limit.Repositories) == 0 || len(s.Repositories) > 0 && len(union(limit.Repositories, s.Repositories)) == len(limit.Repositories)
			return s, s.Cron != "" && (s.Times() != limit.Times() || !fewer)
		},
	}
}

func readSchedule(v yamldoc.Value) (s Schedule, ok bool) {
	const shape = `write it like {cron: "0 3 * * *", timezone: UTC}, or {} for none`
	if !v.IsMap() && !v.IsEmpty() {
		v.Fail("is not a schedule", shape)
		return s, false
	}
	ok = true
	v.Read(yamldoc.Readers{
		"cron":     into(&s.Cron, &ok, readCron),
		"timezone": into(&s.Timezone, &ok, readTimezone),
		"repositories": into(&s.Repositories, &ok, func(v yamldoc.Value) ([]string, bool) {
			patterns, valid := readList(v, yamldoc.Value.RepositoryPattern)
			if valid && len(patterns) == 0 {
				v.Fail("is empty", "name some, or leave it out to mean every repository")
				return nil, false
			}
			return patterns, valid
		}),
	})
	if ok && s.Cron == "" && (s.Timezone != "" || s.Repositories != nil) {
		v.Fail("has no cron", shape)
		return s, false
	}
	return s, ok
}

func readCron(v yamldoc.Value) (string, bool) {
	text, ok := v.Word()
	if !ok {
		return "", false
	}
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if _, err := parseCron(text); err != nil {
		v.Fail("is not a cron expression: "+err.Error(), `write the minute, hour, day, month and weekday, like "0 3 * * 1-5"`)
		return "", false
	}
	return text, true
}

func readTimezone(v yamldoc.Value) (string, bool) {
	return yamldoc.As(v, "a time zone", "write an IANA name, like Europe/Berlin or UTC", func(name string) (string, bool) {
		if strings.EqualFold(name, "UTC") {
			return "UTC", true
		}
		_, err := time.LoadLocation(name)
		return name, err == nil && name != "Local" && name != "localtime"
	})
}

func (s Schedule) shortestGap() time.Duration {
	times, err := parseCron(s.Cron)
	if err != nil {
		return 0
	}
	return times.shortestGap()
}

func allowsSchedule(c Ceiling, r *Role) bool {
	return c.Schedule > 0 && r.Schedule.shortestGap() >= c.Schedule
}

// checkSchedule refuses, in words that say why, a schedule that an untrusted layer may not have.
func (l *layer) checkSchedule(e *edit, base *Role) (ok bool) {
	asked, ceiling, show := e.role.Schedule, l.set.ceiling, duration().show
	switch _, wider := scheduleKind().excess(asked, base.Schedule); {
	case !e.wrote(keySchedule):
		return true
	case len(asked.Repositories) > 0 && !l.shared:
		e.fail(keySchedule, "has repositories, which a repository's own file cannot choose", "remove that key; to check an organisation's file, add --repo OWNER/.github")
	case !wider || allowsSchedule(ceiling, &e.role):
		return true
	case ceiling.Schedule == 0:
		e.fail(keySchedule, "is above the ceiling, which allows no schedule", "remove it, or ask the operator to set ceiling.schedule")
	default:
		e.fail(keySchedule, fmt.Sprintf("has times %s apart, which is above the ceiling", show(asked.shortestGap())),
			fmt.Sprintf("keep them %s apart or more, or ask the operator to change ceiling.schedule", show(ceiling.Schedule)))
	}
	return false
}
