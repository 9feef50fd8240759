package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	// maxHeldBytes bounds the requests to models that a gateway holds at once. Each counts as at least
	// [modelapi.MaxEventBytes], which bounds their number too. Any more wait their turn.
	maxHeldBytes = 256 << 20

	ruleBudget = "model: budget"
)

// Models says how a session may use models. The hosts that are guarded are the providers' own, those
// of a [Credential] whose API is guarded, and those of BaseURLs.
type Models struct {
	// BaseURLs are where the agent is told to find each API. On their hosts, only their paths are open.
	BaseURLs map[modelapi.API]string
	Tools    []modelapi.Tool
	// Meter is nil if nobody reads it.
	Meter *meter.Meter
}

// modelGuard inspects and meters the requests to models' hosts.
type modelGuard struct {
	credentials credentials
	bases       map[modelapi.API]modelBase
	tools       []modelapi.Tool
	meter       *meter.Meter
	room        *semaphore.Weighted
}

type modelBase struct {
	endpoint policy.Endpoint
	path     string
}

func newModelGuard(models Models, own credentials) *modelGuard {
	m := &modelGuard{
		credentials: own, bases: map[modelapi.API]modelBase{}, tools: models.Tools,
		meter: cmp.Or(models.Meter, meter.New(nil, nil)), room: semaphore.NewWeighted(maxHeldBytes),
	}
	for api, address := range models.BaseURLs {
		// An agent cannot use an address that is no URL either.
		if base, err := url.Parse(strings.TrimSpace(address)); err == nil {
			if endpoint, err := policy.ParseEndpoint(base.Host, defaultPort(base.Scheme == "https")); err == nil {
				m.bases[api] = modelBase{endpoint, strings.TrimRight(base.EscapedPath(), "/")}
			}
		}
	}
	return m
}

// sites returns the APIs that are guarded on a host. The operator lifts the guard by giving it no
// model's credential but one whose API is [modelapi.Other].
func (m *modelGuard) sites(endpoint policy.Endpoint) (sites []modelapi.Site) {
	own := m.credentials.forEndpoint(endpoint)
	has := func(api modelapi.API) bool {
		return slices.ContainsFunc(own, func(c credential) bool { return c.api == api })
	}
	for _, api := range []modelapi.API{modelapi.Anthropic, modelapi.OpenAI} {
		site := modelapi.Site{API: api}
		if modelapi.OfHost(endpoint.Host) == api {
			site.Bases = []string{""}
		}
		// A credential goes to its host's other ports too, where the same server may answer.
		if base, ok := m.bases[api]; ok && (base.endpoint == endpoint || has(api) && base.endpoint.Host == endpoint.Host) {
			site.Bases = append(site.Bases, base.path)
		}
		if has(api) || len(site.Bases) > 0 && !has(modelapi.Other) {
			sites = append(sites, site)
		}
	}
	return sites
}

func (m *modelGuard) covers(endpoint policy.Endpoint) bool { return len(m.sites(endpoint)) > 0 }

// route returns the operation that a request to a covered host asks for, and the API in which to answer it.
func (m *modelGuard) route(endpoint policy.Endpoint, r *http.Request) (_ modelapi.API, route modelapi.Route, err error) {
	sites := m.sites(endpoint)
	for _, site := range sites {
		if route, err = site.Route(r.Method, r.URL); err == nil {
			return site.API, route, nil
		}
	}
	return sites[0].API, route, err
}

// examine reads a request whose credentials have been put in, and waits until the budgets have room for it.
func (m *modelGuard) examine(out *http.Request, plain unguarded) (verdict, error) {
	v := &modelVerdict{unguarded: plain, guard: m}
	err := v.examine(out)
	if refused, ok := errors.AsType[modelapi.RefusedError](err); ok {
		v.req.Denial = &policy.Denial{Rule: refused.Rule, Reason: refused.Reason}
	} else if spent, ok := errors.AsType[meter.SpentError](err); ok {
		v.req.Denial = &policy.Denial{Rule: ruleBudget, Reason: spent.Reason}
	} else if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// modelVerdict is the verdict on a request to a model's host.
type modelVerdict struct {
	unguarded
	guard *modelGuard
	// held is its part of the guard's room.
	held int64
	// request is nil for a route without a body, and charge for one that is free.
	request *modelapi.Request
	charge  *meter.Charge
	answer  *modelapi.Answer
	sent    atomic.Bool
}

func (v *modelVerdict) examine(out *http.Request) error {
	_, route, err := v.guard.route(v.req.Endpoint, out)
	switch encoding := strings.Join(out.Header.Values("Content-Encoding"), ""); {
	case out.Header.Get("Upgrade") != "":
		return modelapi.RefusedError{Rule: modelapi.RuleRoute, Reason: "a WebSocket to a model can be neither inspected nor metered; use HTTP"}
	case err != nil:
		return err
	case !route.HasBody() && out.ContentLength != 0:
		return modelapi.RefusedError{Rule: modelapi.RuleBody, Reason: "this request takes no body"}
	case !route.HasBody():
		return nil
	case encoding != "" && !strings.EqualFold(encoding, "identity"):
		return modelapi.RefusedError{Rule: modelapi.RuleBody, Reason: "a compressed body cannot be inspected; send it without Content-Encoding"}
	}
	body, err := v.readBody(out)
	if err != nil {
		return err
	}
	if v.request, err = route.Inspect(body, v.guard.tools); err != nil || !route.Metered {
		return err
	}
	v.charge, err = v.guard.meter.Begin(out.Context(), v.request.Expected())
	return err
}

func (v *modelVerdict) readBody(out *http.Request) (body []byte, err error) {
	tooLong := modelapi.RefusedError{Rule: modelapi.RuleBody, Reason: fmt.Sprintf("the body is over %d MiB; send less", modelapi.MaxBodyBytes>>20)}
	if out.ContentLength > modelapi.MaxBodyBytes {
		return nil, tooLong
	}
	if out.ContentLength >= 0 {
		if err := v.hold(out.Context(), out.ContentLength); err != nil {
			return nil, err
		}
		body = make([]byte, out.ContentLength)
		_, err = io.ReadFull(out.Body, body)
		return body, err
	}
	// A body of unknown length is copied once it has been read.
	if err := v.hold(out.Context(), 2*modelapi.MaxBodyBytes); err != nil {
		return nil, err
	}
	if body, err = io.ReadAll(io.LimitReader(out.Body, modelapi.MaxBodyBytes+1)); len(body) > modelapi.MaxBodyBytes {
		return nil, tooLong
	}
	return body, cmp.Or(err, v.hold(out.Context(), int64(len(body))))
}

// hold takes room for a body, or gives back what an earlier call took too much.
func (v *modelVerdict) hold(ctx context.Context, size int64) error {
	size = max(size, modelapi.MaxEventBytes)
	if v.held > 0 {
		v.guard.room.Release(v.held - size)
	} else if err := v.guard.room.Acquire(ctx, size); err != nil {
		return err
	}
	v.held = size
	return nil
}

// Authorize leaves nothing in the request by which the provider could read it otherwise than the guard did.
func (v *modelVerdict) Authorize(out *http.Request) error {
	for key := range out.Header {
		if reinterprets(key) {
			delete(out.Header, key)
		}
	}
	if v.request == nil {
		return nil
	}
	var pieces []io.Reader
	out.ContentLength, out.TransferEncoding, out.Trailer = 0, nil, nil
	for _, piece := range v.request.Body {
		pieces = append(pieces, bytes.NewReader(piece))
		out.ContentLength += int64(len(piece))
	}
	out.Body = io.NopCloser(io.MultiReader(pieces...))
	out.Header.Set("Content-Type", "application/json")
	if v.charge != nil {
		v.answer = v.request.Answer(v.charge.End)
		*out = *out.WithContext(httptrace.WithClientTrace(out.Context(), &httptrace.ClientTrace{WroteHeaders: func() { v.sent.Store(true) }}))
	}
	return nil
}

// reinterprets tells by its name a header that could change a request's method, path or encoding, or
// have fields such as the usage left out of its answer.
func reinterprets(key string) bool {
	name := strings.ReplaceAll(strings.ToLower(key), "_", "-")
	return strings.Contains(name, "method") || slices.ContainsFunc(
		[]string{"connection", "expect", "content-", "x-original-", "x-rewrite-", "x-forwarded-", "x-codex-exclude"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// CheckResponse has the answer read as it passes. A provider charges nothing for an error.
func (v *modelVerdict) CheckResponse(resp *http.Response) (policy.Request, bool) {
	if v.answer == nil {
		return policy.Request{}, false
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		v.charge.End(nil)
	} else if plain, err := decoded(resp); err == nil { // Otherwise the scrubber refuses it.
		resp.Header.Del("Content-Encoding")
		resp.Body = struct {
			io.Reader
			io.Closer
		}{v.answer.Reader(plain), resp.Body}
	}
	return policy.Request{}, false
}

// ScrubsResponse holds without a credential too, since it also asks for an answer that can be read.
func (*modelVerdict) ScrubsResponse(*http.Request) bool { return true }

// Close charges an estimate for a request that was sent and not answered in full.
func (v *modelVerdict) Close() {
	if v.sent.Load() {
		v.answer.End()
	}
	if v.charge != nil {
		v.charge.End(nil)
	}
	v.guard.room.Release(v.held)
}
