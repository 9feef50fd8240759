package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/github"
)

func TestAnEarlierAppIsWarnedOfTheEventToAdd(t *testing.T) {
	const inline = "pull_request_review_comment"
	manifest := github.Manifest{Events: []string{"issues", inline}}
	earlier := judgeEvents(github.Registration{Events: []string{"issues"}}, manifest)
	if said := fmt.Sprintf("%+v", earlier); earlier.Status != warn("", "").Status || !strings.Contains(said, inline) {
		t.Errorf("got %s, want a warning that names %s", said, inline)
	}
	if broken := judgeEvents(github.Registration{}, manifest); broken.Status != fail("", "").Status {
		t.Errorf("got %+v for an App without issues, want a failure", broken)
	}
}
