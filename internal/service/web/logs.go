package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
)

// storedLog is one of a session's streams, read by lines.
type storedLog struct {
	*sessionRequest
	stream record.Stream
}

func (l storedLog) chunks() chunks {
	return func(seq int64) ([]byte, error) { return l.store.Streams.Chunk(l.ctx(), l.session.ID, l.stream, seq) }
}

func (l storedLog) end() (position, error) {
	n, err := l.store.Streams.Chunks(l.ctx(), l.session.ID, l.stream)
	return position{chunk: n}, err
}

// collector makes a page of a log's lines.
type collector interface {
	add(line []byte) (full bool)
	empty() bool
}

// pager is where a page stands in its log.
type pager struct {
	// These are the queries of other pages, if there are such.
	First, Previous, Next, Last string
	Writing                     bool
	// Expired says that retention has deleted the log, and Empty that neither this page nor one that it adds to has anything.
	Expired, Empty bool
	// poll is the query for what follows the page.
	poll url.Values
}

// read fills a page with the lines that the request names: those after from, those before to, or those between
// the two. The spare collector, which must be of the same kind, finds how far back a page reaches. Every link keeps the search.
func (l storedLog) read(page, spare collector, search url.Values) (pager, error) {
	load, take := l.chunks(), page.add
	from, to, err := l.bounds(spare)
	if err != nil {
		return pager{}, err
	}
	if l.param("to") != "" {
		take = func(line []byte) bool { return page.add(line) && l.param("from") != "" }
	}
	if to != nil {
		load = load.until(*to)
	}
	// The session was read first, so if it had ended then, the stream is whole now.
	next, more, err := load.scan(from, !l.writing() || to != nil, take)
	with := func(name, value string) url.Values {
		query := url.Values{name: {value}}
		maps.Copy(query, search)
		return query
	}
	p := pager{Writing: l.writing(), Expired: l.session.Expired(l.stream), Empty: page.empty() && from == position{}, poll: with("from", next.String())}
	if from != (position{}) {
		p.First, p.Previous = "?"+search.Encode(), "?"+with("to", from.String()).Encode()
	}
	if more || to != nil {
		p.Next, p.Last = "?"+p.poll.Encode(), "?"+with("to", "end").Encode()
		if !l.polled() || to != nil { // Only a page that was opened at the end of the log grows.
			p.poll.Set("to", next.String())
		}
	}
	return p, err
}

// bounds returns where the page starts and, unless it is open to the end of the log, where it stops.
func (l storedLog) bounds(spare collector) (from position, to *position, err error) {
	if from, err = l.position("from"); err != nil || l.param("to") == "" {
		return from, nil, err
	}
	last, err := l.end()
	if err == nil && l.param("to") != "end" {
		var named position
		if named, err = l.position("to"); named.chunk < last.chunk {
			last, to = named, &named
		}
	}
	if err == nil && l.param("from") == "" {
		from, err = l.chunks().rewind(last, spare.add)
	}
	return from, to, err
}

// download serves a stream as it was stored, as a file that no browser will render.
func download(stream record.Stream) func(*sessionRequest) error {
	return func(req *sessionRequest) error {
		if req.session.Expired(stream) {
			return &problem{http.StatusGone, "This is no longer kept", "It was deleted at the end of its retention period."}
		}
		load := storedLog{req, stream}.chunks()
		data, err := load(0)
		if err != nil {
			return err
		}
		if stream == record.ReceiptStream && data == nil || stream == record.DiffStream && req.session.Outputs.Diff.Head == "" {
			return &problem{http.StatusNotFound, "This session has no " + string(stream), "Its report says why."}
		}
		req.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		req.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s-%s"`, req.session.ID, path.Base(req.http.URL.Path)))
		for seq := int64(1); data != nil; seq++ {
			if _, err = req.w.Write(data); err == nil {
				data, err = load(seq)
			}
			if err != nil {
				zerolog.Ctx(req.ctx()).Info().Err(err).Str("session", req.session.ID).Msg("a download broke off")
				panic(http.ErrAbortHandler) // so that it does not look complete
			}
		}
		return nil
	}
}
