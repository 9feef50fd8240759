package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// builtIn serves Paddock's own tools. Only calls of a tool are decided: nothing else has an effect.
type builtIn struct {
	*messageFilter
	// handler is built on first use, so a session that never asks does not pay for the schemas.
	handler func() (http.Handler, error)
}

func newBuiltIn(h *Handler, cfg Config) (*builtIn, error) {
	known := ToolNames()
	for _, name := range cfg.Tools {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no built-in tool %q", name)
		}
	}
	if len(cfg.Tools) > 0 && cfg.Backend == nil {
		return nil, errors.New("the built-in tools need a backend")
	}
	return &builtIn{
		messageFilter: newMessageFilter(BuiltIn, cfg.Decide),
		handler:       sync.OnceValues(func() (http.Handler, error) { return newToolHandler(h, cfg.Tools, cfg.Backend) }),
	}, nil
}

func newToolHandler(h *Handler, granted []string, backend Backend) (http.Handler, error) {
	server := sdk.NewServer(&sdk.Implementation{Name: BuiltIn, Version: "1"}, &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	server.AddReceivingMiddleware(h.confine)
	for _, t := range tools() {
		if slices.Contains(granted, t.name) {
			if err := t.add(server, backend); err != nil {
				return nil, err
			}
		}
	}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, PropagateRequestCancellation: true,
		MaxRequestBodyBytes: -1, // The message has been read, within the limit.
	}), nil
}

// confine makes Close end a tool's work and wait for it. A request that is cancelled ends a read, but not
// a write, which is better whole than half made.
func (h *Handler) confine(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if call, ok := req.(*sdk.CallToolRequest); ok && isWrite(call.Params.Name) {
			ctx = context.WithoutCancel(ctx)
		}
		ctx, end, err := h.begin(ctx)
		if err != nil {
			return nil, err
		}
		defer end()
		return next(ctx, method, req)
	}
}

func (b *builtIn) serve(w http.ResponseWriter, r *http.Request, msg jsonrpc.Message) {
	if req, ok := msg.(*jsonrpc.Request); ok && req.Method == methodCallTool {
		if err := b.check(req); err != nil {
			fail(w, msg, http.StatusForbidden, err)
			return
		}
	}
	handler, err := b.handler()
	if err != nil {
		fail(w, msg, http.StatusInternalServerError, err)
		return
	}
	if msg != nil {
		// A script need not know which headers the protocol asks for.
		r = r.Clone(r.Context())
		r.Header.Set("Accept", jsonType+", "+streamType)
		r.Header.Set("Content-Type", jsonType)
		r.Body = io.NopCloser(bytes.NewReader(line(msg)))
	}
	handler.ServeHTTP(w, r)
}
