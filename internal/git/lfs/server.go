package lfs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	mediaType = "application/vnd.git-lfs+json"
	// batchSize is the most objects that GitHub takes in one request.
	batchSize      = 100
	maxAnswerBytes = 4 << 20
	// exchangeTime bounds one request, which may carry all of an archive.
	exchangeTime = 30 * time.Minute
	// userAgent begins as the official client's does, since some servers refuse any other.
	userAgent = "git-lfs/3.0 (Paddock)"
	// statusBandwidthExceeded has no name in net/http.
	statusBandwidthExceeded = 509
)

// Server is a repository's Git LFS server.
type Server struct {
	// URL is the repository's address for git, followed by /info/lfs.
	URL string
	// Token goes to URL and nowhere else: the addresses that the server names carry their own proof.
	Token     func(context.Context) (string, error)
	Transport http.RoundTripper
}

// RefusedError is the server's refusal. Trying again will not help.
type RefusedError struct {
	// Message is other people's text.
	Message string
	// overQuota is a refusal that a new address would meet too.
	overQuota bool
}

func (e *RefusedError) Error() string { return "Git LFS: " + e.Message }

// Permanent reports that a retry would be refused too.
func (*RefusedError) Permanent() bool { return true }

// busyError is a failure after which the server has asked for a pause.
type busyError struct {
	error
	until time.Time
}

func (e busyError) RetryAt() time.Time { return e.until }

// Upload is what the server asks for, of some objects.
type Upload struct {
	server Server
	wanted map[Object]actions
}

type actions struct {
	Upload *action `json:"upload"`
	Verify *action `json:"verify"`
}

type action struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

type batchRequest struct {
	Operation string   `json:"operation"`
	Transfers []string `json:"transfers"`
	Ref       struct {
		Name string `json:"name"`
	} `json:"ref"`
	Objects []Object `json:"objects"`
}

type batchAnswer struct {
	Objects []struct {
		Object
		Actions actions `json:"actions"`
		Error   *struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	} `json:"objects"`
}

// Offer asks which of the objects, meant for a branch, the server lacks.
func (s Server) Offer(ctx context.Context, branch string, objects []Object) (*Upload, error) {
	upload := &Upload{server: s, wanted: map[Object]actions{}}
	for batch := range slices.Chunk(objects, batchSize) {
		answer, err := s.batch(ctx, branch, batch)
		if err != nil {
			return nil, err
		}
		unanswered := slices.Clone(batch)
		for _, said := range answer.Objects {
			if said.Error != nil {
				return nil, failure(said.Error.Code, fmt.Sprintf("the object %.12s: %s", said.OID, said.Error.Message))
			}
			if said.Actions.Upload != nil && slices.Contains(batch, said.Object) {
				upload.wanted[said.Object] = said.Actions
			}
			unanswered = slices.DeleteFunc(unanswered, func(o Object) bool { return o == said.Object })
		}
		if len(unanswered) > 0 {
			return nil, fmt.Errorf("the Git LFS server said nothing of the object %.12s", unanswered[0].OID)
		}
	}
	return upload, nil
}

func (s Server) batch(ctx context.Context, branch string, objects []Object) (answer batchAnswer, err error) {
	request := batchRequest{Operation: "upload", Transfers: []string{"basic"}, Objects: objects}
	request.Ref.Name = "refs/heads/" + branch
	token, err := s.Token(ctx)
	if err != nil {
		return answer, err
	}
	req, err := newPost(ctx, action{Href: s.URL + "/objects/batch"}, request)
	if err != nil {
		return answer, err
	}
	req.SetBasicAuth("x-access-token", token)
	body, err := s.exchange(req)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return answer, fmt.Errorf("read the Git LFS server's answer: %w", err)
	}
	return answer, nil
}

// Wants reports whether the server lacks the object.
func (u *Upload) Wants(object Object) bool {
	_, wanted := u.wanted[object]
	return wanted
}

// Send uploads from an archive. It returns nil only once the server has every object that was offered.
func (u *Upload) Send(ctx context.Context, archive io.Reader) error {
	err := walk(archive, func(object Object, content io.Reader) error {
		if !u.Wants(object) {
			return nil
		}
		return u.send(ctx, object, content)
	})
	if err == nil && len(u.wanted) > 0 {
		return fmt.Errorf("%d Git LFS objects are neither stored nor on the server", len(u.wanted))
	}
	return err
}

func (u *Upload) send(ctx context.Context, object Object, content io.Reader) error {
	steps, body := u.wanted[object], &requestBody{reader: content}
	defer body.Close()
	req, err := newRequest(ctx, http.MethodPut, *steps.Upload, "application/octet-stream", body)
	if err != nil {
		return err
	}
	req.ContentLength = object.Size
	if _, err = u.server.exchange(req); err == nil && steps.Verify != nil {
		if req, err = newPost(ctx, *steps.Verify, object); err == nil {
			_, err = u.server.exchange(req)
		}
	}
	// An address may have expired, and the next try is given another.
	if refused, ok := errors.AsType[*RefusedError](err); ok && !refused.overQuota {
		return fmt.Errorf("upload the Git LFS object %.12s: %s", object.OID, refused.Message)
	}
	if err == nil {
		delete(u.wanted, object)
	}
	return err
}

// requestBody stops reading at Close, since a transport may go on reading after the response has come.
type requestBody struct {
	mu     sync.Mutex
	reader io.Reader
}

func (b *requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reader == nil {
		return 0, io.EOF
	}
	return b.reader.Read(p)
}

func (b *requestBody) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reader = nil
	return nil
}

func newPost[T batchRequest | Object](ctx context.Context, to action, value T) (*http.Request, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return newRequest(ctx, http.MethodPost, to, mediaType, bytes.NewReader(body))
}

// newRequest repeats no address in an error, since one may be signed.
func newRequest(ctx context.Context, method string, to action, contentType string, body io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, to.Href, body)
	if err != nil || req.URL.Scheme != "https" {
		return nil, &RefusedError{Message: "the server's address for an upload is not an https URL"}
	}
	req.Header.Set("User-Agent", userAgent)
	req.Header.Set("Accept", mediaType)
	req.Header.Set("Content-Type", contentType)
	for name, value := range to.Header {
		req.Header.Set(name, value)
	}
	return req, nil
}

// exchange follows no redirect.
func (s Server) exchange(req *http.Request) ([]byte, error) {
	ctx, stop := context.WithTimeout(req.Context(), exchangeTime)
	defer stop()
	resp, err := s.Transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, fmt.Errorf("reach the Git LFS server: %w", err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return body, nil
	}
	var said struct {
		Message string `json:"message"`
	}
	_ = json.Unmarshal(body, &said) // A store answers in words of its own, and then the status must do.
	err = failure(resp.StatusCode, cmp.Or(said.Message, resp.Status))
	if pause, asked := retryAfter(resp); asked {
		return nil, busyError{err, time.Now().Add(pause)}
	}
	return nil, err
}

// retryAfter returns the pause that a rate limit or an outage asks for, between a second and an hour.
func retryAfter(resp *http.Response) (pause time.Duration, asked bool) {
	if resp.StatusCode != http.StatusTooManyRequests && resp.StatusCode != http.StatusServiceUnavailable {
		return 0, false
	}
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if until, err := http.ParseTime(value); err == nil {
		pause = time.Until(until)
	} else {
		return 0, false
	}
	return min(max(pause, time.Second), time.Hour), true
}

func failure(status int, message string) error {
	if status == http.StatusInsufficientStorage || status == statusBandwidthExceeded {
		return &RefusedError{Message: "the account's storage or bandwidth is used up; raise its quota, then publish again: " + message, overQuota: true}
	}
	passing := []int{http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests}
	if status >= http.StatusInternalServerError || slices.Contains(passing, status) {
		return fmt.Errorf("the Git LFS server failed: %s", message)
	}
	return &RefusedError{Message: message}
}
