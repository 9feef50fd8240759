package webhook_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/paddock-app/paddock/webhook"
)

// printer is a sink that prints each event. A real one stores the event before it returns.
type printer struct{}

func (printer) Accept(_ context.Context, event webhook.Event) error {
	fmt.Printf("%s: %s#%d got the label %s\n", event.Kind, event.Repo.FullName(), event.Subject.Number, event.Label)
	return nil
}

func ExampleNewHandler() {
	handler, err := webhook.NewHandler([]string{"the App's secret"}, printer{})
	if err != nil {
		fmt.Println(err)
		return
	}

	const body = `{"action": "labeled", "label": {"name": "paddock:fix"}, "issue": {"number": 3},
		"repository": {"id": 42, "name": "widgets", "owner": {"login": "acme"}},
		"installation": {"id": 7}, "sender": {"login": "maintainer"}}`
	for _, key := range []string{"the App's secret", "another secret"} {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(body))
		req := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body))
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("X-GitHub-Event", "issues")
		req.Header.Set("X-GitHub-Delivery", "1")
		req.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))

		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, req)
		fmt.Printf("signed with %s: %d\n", key, answer.Code)
	}
	// Output:
	// issues.labeled: acme/widgets#3 got the label paddock:fix
	// signed with the App's secret: 202
	// signed with another secret: 401
}
