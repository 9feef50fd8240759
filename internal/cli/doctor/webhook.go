package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
)

// recently is how far back the doctor looks for failed deliveries.
const recently = 24 * time.Hour

func checkWebhook(ctx context.Context, client *github.Client, cfg *config.Config) []Finding {
	findings := []Finding{checkHookSettings(ctx, client, cfg)}
	if cfg.PublicURL != "" {
		findings = append(findings, checkPublicURL(ctx, cfg))
	}
	return append(findings, checkDeliveries(ctx, client)...)
}

func checkHookSettings(ctx context.Context, client *github.Client, cfg *config.Config) Finding {
	const change = `under "Webhook" in ` + settingsPage
	wanted := cfg.PublicURL + "/webhook"
	switch hook, err := client.Webhook(ctx); {
	case err != nil && !github.Gone(err):
		return fail("webhook", "its settings cannot be read: %s", record.Explain(err)).fix("try again")
	case hook.URL == "":
		return fail("webhook", "the App has none").fix("make it active, with this service's address ending in %s, %s", wanted, change)
	case !hook.HasSecret:
		return fail("webhook", "it has no secret, so every delivery is refused").fix("enter the value of github.webhook_secret %s", change)
	case cfg.PublicURL == "" && !strings.HasSuffix(hook.URL, wanted):
		return warn("webhook", "GitHub delivers to %s, and Paddock listens at /webhook", hook.URL).fix("unless a proxy joins the two, change it %s", change)
	case cfg.PublicURL != "" && !strings.EqualFold(hook.URL, wanted):
		return fail("webhook", "GitHub delivers to %s, not to %s", hook.URL, wanted).fix("change public_url, or the address %s", change)
	case hook.SkipsTLSVerify:
		return warn("webhook", "GitHub does not verify the certificate of %s", hook.URL).fix("enable SSL verification %s", change)
	default:
		return good("webhook", "GitHub delivers to %s", hook.URL)
	}
}

// checkPublicURL never fails: the service may be yet to start, and not every network lets a machine
// reach its own public address.
func checkPublicURL(ctx context.Context, cfg *config.Config) Finding {
	status, err := get(ctx, cfg, cfg.PublicURL+"/healthz", http.Header{})
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("status %d", status)
	}
	if err != nil {
		return warn("service", "%s/healthz does not answer from here: %v", cfg.PublicURL, err).
			fix(`start "paddock serve", and have that address lead to %s`, cfg.Listen)
	}
	return good("service", "it answers at %s", cfg.PublicURL)
}

func checkDeliveries(ctx context.Context, client *github.Client) []Finding {
	failures, latest, err := client.FailedDeliveries(ctx, time.Now().Add(-recently))
	switch {
	case err != nil:
		return []Finding{warn("deliveries", "they cannot be listed: %s", record.Explain(err)).fix("try again")}
	case latest.IsZero():
		return []Finding{good("deliveries", "GitHub has sent none in the last day")}
	case len(failures) == 0:
		return []Finding{good("deliveries", "all of the last day's arrived")}
	}
	byStatus := map[int][]github.Attempt{}
	for _, failure := range failures {
		byStatus[failure.Status] = append(byStatus[failure.Status], failure)
	}
	var findings []Finding
	for _, status := range slices.Sorted(maps.Keys(byStatus)) {
		last := byStatus[status][len(byStatus[status])-1]
		answer, remedy := explainStatus(status)
		finding := warn("deliveries", "%d of the last day's got %s, the latest at %s (%s)",
			len(byStatus[status]), answer, last.At.UTC().Format(time.RFC3339), last.GUID)
		// A delivery without an answer may only mean that the service has not started. A wrong secret always needs fixing.
		if status == http.StatusUnauthorized && last.At.Equal(latest) {
			finding.Status = Fail
		}
		findings = append(findings, finding.fix("%s; a running service asks for them again", remedy))
	}
	return findings
}

func explainStatus(status int) (answer, remedy string) {
	answer = fmt.Sprintf("status %d", status)
	switch status {
	case 0:
		return "no answer", "keep the service running at an address that GitHub can reach"
	case http.StatusUnauthorized:
		return answer, "give the App and github.webhook_secret the same secret"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return answer, "have the webhook's address lead to /webhook of a process that is not --only worker"
	case http.StatusServiceUnavailable:
		return answer, "look in the service's log for why the store failed"
	default:
		return answer, "look in the logs of the service and of any proxy in front of it"
	}
}
