package fakehub

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/gorilla/mux"
)

func (h *Hub) routePages(router *mux.Router) {
	for path, show := range map[string]func(*Repo, int64) (view, error){
		"":                             (*Repo).page,
		"/{kind:issues|pull}/{id}":     (*Repo).subjectPage,
		"/runs/{id}":                   (*Repo).checkPage,
		"/actions/runs/{run}/job/{id}": (*Repo).checkPage,
	} {
		router.Handle("/{owner}/{repo}"+path, h.serveView(func(req *http.Request) (view, error) {
			vars := mux.Vars(req)
			r := h.followRepo(vars["owner"], vars["repo"])
			if r == nil {
				return view{}, notFound()
			}
			id, _ := strconv.ParseInt(vars["id"], 10, 64) // zero identifies nothing
			return show(r, id)
		})).Methods(http.MethodGet)
	}
}

// link leaves out the hub's address, so that it also works under [Hub.Pages].
func (h *Hub) link(text, address string) link { return link{text, strings.TrimPrefix(address, h.url)} }

func (r *Repo) page(int64) (view, error) {
	v := view{Title: r.FullName()}
	for _, s := range r.subjects {
		v.Links = append(v.Links, r.hub.link(fmt.Sprintf("#%d %s (%s)", s.Number, s.Title, s.state()), s.htmlURL()))
	}
	return v, nil
}

func (r *Repo) subjectPage(number int64) (view, error) {
	h, s := r.hub, r.subject(int(number))
	if s == nil {
		return view{}, notFound()
	}
	v := view{
		Title: fmt.Sprintf("%s #%d", s.Title, s.Number),
		Facts: append([]string{s.state()}, s.Labels...),
		Links: []link{h.link(r.FullName(), r.htmlURL())},
		Posts: []post{{"description", s.Author + " opened this", h.render(s.Body)}},
	}
	for _, c := range s.Comments {
		v.Posts = append(v.Posts, post{fmt.Sprint("issuecomment-", c.ID), c.Author + " commented", h.render(c.Body)})
	}
	if s.pull == nil {
		return v, nil
	}
	return s.addPullTo(v)
}

func (s *subject) addPullTo(v view) (view, error) {
	r, h, p := s.repo, s.repo.hub, s.pull
	v.Facts = append(v.Facts, p.head+" into "+p.base)
	for _, run := range r.latestChecks(p.diff.head) {
		v.Links = append(v.Links, h.link("Check "+run.Name+": "+cmp.Or(run.Conclusion, run.Status), r.CheckURL(run.ID)))
	}
	for _, review := range p.reviews {
		v.Posts = append(v.Posts, post{fmt.Sprint("pullrequestreview-", review.ID), review.Author + " reviewed: " + review.State, h.render(review.Body)})
		for _, m := range s.remarks(review.ID) {
			v.Posts = append(v.Posts, post{fmt.Sprint("discussion_r", m.id), fmt.Sprintf("%s on %s:%d", review.Author, m.Path, m.Line), h.render(m.Body)})
		}
	}
	patch, err := r.patch(p.diff)
	classes := map[byte]string{'+': "added", '-': "removed"}
	for line := range strings.Lines(patch) {
		v.Diff = append(v.Diff, diffLine{classes[line[0]], line})
	}
	return v, err
}

func (r *Repo) checkPage(id int64) (view, error) {
	h, run := r.hub, r.check(id)
	if run == nil {
		return view{}, notFound()
	}
	v := view{
		Title: run.Name,
		Facts: []string{cmp.Or(run.Conclusion, run.Status), "commit " + run.HeadSHA[:7]},
		Links: []link{h.link(r.FullName(), r.htmlURL())},
	}
	if run.DetailsURL != h.url {
		v.Links = append(v.Links, h.link("Details", run.DetailsURL))
	}
	if run.Title != "" {
		v.Posts = []post{{"output", run.Title, h.render(run.Summary + "\n\n" + run.Text)}}
	}
	return v, nil
}
