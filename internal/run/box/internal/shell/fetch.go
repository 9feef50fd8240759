package shell

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/ewhauser/gbash/network"
)

// fetcher is curl's client. Its proxy and its roots are those that the jail's environment names, and
// the gateway makes every decision.
type fetcher struct{ transport *http.Transport }

func newFetcher() fetcher {
	// Loopback addresses go to the gateway too, since nothing else listens in this jail.
	gateway := func(*http.Request) (*url.URL, error) { return url.Parse(os.Getenv("HTTP_PROXY")) }
	return fetcher{&http.Transport{Proxy: gateway, DisableKeepAlives: true, DisableCompression: true}}
}

func (f fetcher) Do(ctx context.Context, req *network.Request) (*network.Response, error) {
	request, err := http.NewRequestWithContext(ctx, req.Method, req.URL, bytes.NewReader(req.Body))
	if err != nil {
		return nil, err
	}
	for name, value := range req.Headers {
		request.Header.Set(name, value)
	}
	client := http.Client{Transport: f.transport, Timeout: req.Timeout}
	if !req.FollowRedirects {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	headers := map[string]string{}
	for name, values := range response.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return &network.Response{
		StatusCode: response.StatusCode, Status: response.Status, Headers: headers, Body: body, URL: response.Request.URL.String(),
	}, err
}
