package roles

import (
	"strings"
	"testing"
	"time"
)

func TestAScheduleHasEachTimeOnce(t *testing.T) {
	for name, c := range map[string]struct{ cron, zone, after, want string }{
		"daily":               {"0 3 * * *", "", "2027-01-01T03:00:00Z", "01-02 03:00 UTC, 01-03 03:00 UTC, 01-04 03:00 UTC"},
		"either day field":    {"0 0 13 * 5", "", "2027-01-02T00:00:00Z", "01-08 00:00 UTC, 01-13 00:00 UTC, 01-15 00:00 UTC"},
		"leap days":           {"0 0 29 2 *", "", "2096-03-01T00:00:00Z", "02-29 00:00 UTC, 02-29 00:00 UTC, 02-29 00:00 UTC"},
		"skipped in Berlin":   {"30 2 * * *", "Europe/Berlin", "2027-03-27T00:00:00Z", "03-27 02:30 CET, 03-28 03:00 CEST, 03-29 02:30 CEST"},
		"skipped in New York": {"30 2 * * *", "America/New_York", "2027-03-13T00:00:00Z", "03-13 02:30 EST, 03-14 03:00 EDT, 03-15 02:30 EDT"},
		"several skipped":     {"0,30 * * * *", "Europe/Berlin", "2027-03-28T00:10:00Z", "03-28 01:30 CET, 03-28 03:00 CEST, 03-28 03:30 CEST"},
		"repeated in Berlin":  {"30 2 * * *", "Europe/Berlin", "2027-10-30T00:00:00Z", "10-30 02:30 CEST, 10-31 02:30 CEST, 11-01 02:30 CET"},
		"repeated, New York":  {"30 1 * * *", "America/New_York", "2027-11-06T00:00:00Z", "11-06 01:30 EDT, 11-07 01:30 EDT, 11-08 01:30 EST"},
		"in the second pass":  {"30 * * * *", "Europe/Berlin", "2027-10-31T01:10:00Z", "10-31 03:30 CET, 10-31 04:30 CET, 10-31 05:30 CET"},
		"midnight is skipped": {"@daily", "America/Havana", "2027-03-12T12:00:00Z", "03-13 00:00 CST, 03-14 01:00 CDT, 03-15 00:00 CDT"},
	} {
		after, err := time.Parse(time.RFC3339, c.after)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, next := range (Schedule{Cron: c.cron, Timezone: c.zone}).Upcoming(after) {
			got = append(got, next.Format("01-02 15:04 MST"))
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheShortestGapOfASchedule(t *testing.T) {
	for cron, want := range map[string]time.Duration{
		"* * * * *": time.Minute, "*/45 * * * *": 15 * time.Minute, "0,1 3 1 1 *": time.Minute, "0 */7 * * *": 3 * time.Hour,
		"0 0,23 * * *": time.Hour, "0 0,23 * * 1": 23 * time.Hour, "0 0,23 1,31 * *": time.Hour, "@daily": day, "@weekly": 7 * day,
		"0 0 13 * 5": day, "@monthly": 28 * day, "0 0 29 2 *": 1461 * day,
	} {
		if got := (Schedule{Cron: cron}).shortestGap(); got != want {
			t.Errorf("%s: got %v, want %v", cron, got, want)
		}
	}
}

func TestWhoMayHaveASchedule(t *testing.T) {
	const hourly, nightly = "ceiling: {schedule: 1h}", "roles: {tidy: {schedule: {cron: 0 3 * * *}}}"
	for name, c := range map[string]struct {
		operator, schedule string
		shared             bool
		refusal            string
	}{
		"at the ceiling":         {hourly, `{cron: "0 * * * *"}`, false, ""},
		"as people type it":      {hourly, `{cron: " 0  3 * JAN Mon-Fri ", timezone: utc}`, false, ""},
		"a hidden short gap":     {hourly, `{cron: "0,59 3 * * *"}`, false, "has times 59m apart"},
		"no ceiling":             {"", `{cron: "@yearly"}`, false, "set ceiling.schedule"},
		"the operator's, again":  {nightly, `{cron: "0 3 * * *", timezone: UTC}`, false, ""},
		"the operator's, moved":  {nightly, `{cron: "0 4 * * *"}`, false, "set ceiling.schedule"},
		"the operator's, gone":   {nightly, `{}`, false, ""},
		"an organisation's list": {hourly, `{cron: "@daily", repositories: [acme/*]}`, true, ""},
		"a repository's list":    {hourly, `{cron: "@daily", repositories: [acme/*]}`, false, "own file cannot choose"},
		"an empty list":          {hourly, `{cron: "@daily", repositories: []}`, true, "is empty"},
		"a bare expression":      {hourly, `"0 3 * * *"`, false, "is not a schedule"},
		"no expression":          {hourly, `{timezone: UTC}`, false, "has no cron"},
		"seconds":                {hourly, `{cron: "0 0 3 * * *"}`, false, "is not a cron expression"},
		"an interval":            {hourly, `{cron: "@every 2h"}`, false, "is not a cron expression"},
		"a zone in it":           {hourly, `{cron: "TZ=UTC 0 3 * * *"}`, false, "is not a cron expression"},
		"never":                  {hourly, `{cron: "0 0 30 2 *"}`, false, "no day that exists"},
		"the machine's zone":     {hourly, `{cron: "@daily", timezone: Local}`, false, "a time zone"},
	} {
		set, err := Load(File{Name: "paddock.yml", Data: []byte(c.operator)}, func(string) string { return "" })
		if err != nil {
			t.Fatal(err)
		}
		set, err = set.Apply(File{Name: "own.yml", Data: []byte("roles: {tidy: {schedule: " + c.schedule + "}}"), Shared: c.shared})
		switch {
		case (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal):
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		case err == nil && (len(set.Unstarted()) > 0) != (c.schedule == "{}"):
			t.Errorf("%s: warned of %v", name, set.Unstarted())
		}
	}
}

func TestWhereSchedulesAreLookedFor(t *testing.T) {
	for operator, want := range map[string][3]bool{
		"":                        {},
		"ceiling: {schedule: 1h}": {true, true, true},
		"repositories: {acme/a: {ceiling: {schedule: 1h}}}":                              {true, true, false},
		"repositories: {acme/b: {overrides: {developer: {schedule: {cron: '@daily'}}}}}": {true, false, true},
		"roles: {developer: {schedule: {cron: '@daily', repositories: [Acme/A]}}}":       {true, true, false},
		// Neither rule starts the role by itself.
		`{stock: {disabled: true}, repositories: {"acme/*": {stock: {schedule: {cron: '@daily'}}}, acme/a: {stock: {disabled: false}}}}`: {true, true, true},
	} {
		set, err := Load(File{Name: "paddock.yml", Data: []byte(operator)}, func(string) string { return "" })
		if err != nil {
			t.Fatal(err)
		}
		in := func(repo string) bool { return set.For(repo, nil).MayHaveScheduleIn(repo) }
		if got := [3]bool{set.MayHaveSchedules(), in("acme/a"), in("acme/b")}; got != want {
			t.Errorf("%s: got %v, want %v", operator, got, want)
		}
	}
}
