package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Shim serves one of a [Handler]'s servers on standard streams, for an agent that cannot speak HTTP to it.
// It returns when either side has ended.
func Shim(ctx context.Context, url, token string) error {
	agent, err := new(sdk.StdioTransport).Connect(ctx)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &bearer{token: token}}
	server, err := (&sdk.StreamableClientTransport{Endpoint: url, HTTPClient: client}).Connect(ctx)
	if err != nil {
		return err
	}
	defer server.Close()

	ended := make(chan error, 2)
	go func() {
		ended <- forEachMessage(ctx, server, func(msg jsonrpc.Message) { _ = agent.Write(ctx, msg) }) // Its input ends too.
	}()
	go func() {
		ended <- forEachMessage(ctx, agent, func(msg jsonrpc.Message) {
			call, ok := msg.(*jsonrpc.Request)
			if !ok || !call.IsCall() {
				_ = server.Write(ctx, msg) // Nothing answers it.
				return
			}
			go func() { // Write can take as long as the call.
				if err := server.Write(ctx, call); err != nil {
					_ = agent.Write(ctx, failure(call.ID, err))
				}
			}()
		})
	}()
	return <-ended
}

func forEachMessage(ctx context.Context, from sdk.Connection, handle func(jsonrpc.Message)) error {
	for {
		msg, err := from.Read(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		handle(msg)
	}
}

// bearer sends a token with each request, and uses no proxy.
type bearer struct {
	token  string
	direct http.Transport
}

func (b *bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.direct.RoundTrip(r)
}
