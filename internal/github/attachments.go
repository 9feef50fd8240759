package github

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
)

const (
	maxRedirects = 3
	// maxRenderedPages bounds each list that is searched for a signed address.
	maxRenderedPages = 10
)

// Why an attachment was not fetched. Like the other errors of [Attachments.Fetch], they hold no address.
var (
	ErrNotAttachment = errors.New("it is not an attachment on this GitHub")
	ErrTooLarge      = errors.New("it is too large")
)

var (
	attachmentPath = regexp.MustCompile(`^/(?:user-attachments/assets|[\w.-]+/[\w.-]+/assets/\d+|storage/user/\d+/files)/[\w-]+$`)
	renderedImage  = regexp.MustCompile(`<img [^>]*?\bsrc="([^"]+)"`)
)

// Attachments fetches the images that people have uploaded to some issues and pull requests. A token cannot
// fetch a private one, but GitHub's rendering of the text that shows it has a signed address.
type Attachments struct {
	repo *Repo
	// unread are the API's paths for texts that have not been rendered yet.
	unread []string
	// signed are the addresses in those that have.
	signed []*url.URL
}

// Attachments returns those of an issue or pull request and, unless it is zero, of the issue that it is for.
func (r *Repo) Attachments(number int, pull bool, origin int) *Attachments {
	at := func(format string, n int) string { return fmt.Sprintf("repos/%s/%s/"+format, r.Owner, r.Name, n) }
	a := &Attachments{repo: r, unread: []string{at("issues/%d", number), at("issues/%d/comments", number)}}
	if origin != 0 {
		a.unread = append(a.unread, at("issues/%d", origin))
	}
	if pull {
		a.unread = append(a.unread, at("pulls/%d/comments", number), at("pulls/%d/reviews", number))
	}
	return a
}

// Fetch returns the content at an address, of at most limit bytes. It sends no credential, and asks
// only the hosts on which this GitHub keeps attachments.
func (a *Attachments) Fetch(ctx context.Context, address string, limit int) ([]byte, error) {
	site := a.repo.client.webURL
	target, err := site.Parse(address)
	if err != nil || !isAttachment(site, target) {
		return nil, ErrNotAttachment
	}
	if target, err = a.sign(ctx, target); err != nil {
		return nil, fmt.Errorf("GitHub did not give its address: %w", err)
	}
	client := http.Client{Transport: a.repo.client.Transport(), CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if req.Header.Del("Referer"); len(via) > maxRedirects || !isAttachment(site, req.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, ErrNotAttachment
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("its download failed: %w", errors.Unwrap(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GitHub answered its download with status %d", resp.StatusCode)
	}
	content, err := io.ReadAll(io.LimitReader(resp.Body, int64(limit)+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("its download failed: %w", err)
	case len(content) > limit:
		return nil, ErrTooLarge
	}
	return content, nil
}

// isAttachment reports whether an address is one at which the GitHub at site keeps uploads.
func isAttachment(site, u *url.URL) bool {
	host := strings.ToLower(u.Host)
	switch {
	case u.Scheme != site.Scheme || u.User != nil:
		return false
	case host == site.Host:
		return attachmentPath.MatchString(u.Path) && path.Clean(u.Path) == u.Path
	case site.Host == "github.com":
		return host == "user-images.githubusercontent.com" || host == "private-user-images.githubusercontent.com" ||
			host == "github-production-user-asset-6210df.s3.amazonaws.com"
	case strings.HasSuffix(site.Host, ".ghe.com"):
		return host == "objects-origin."+site.Host || host == "private-user-images."+site.Host || host == "media."+site.Host
	default:
		return host == "media."+site.Host
	}
}

// sign returns the address that GitHub's renderings have for an attachment, or else its own.
func (a *Attachments) sign(ctx context.Context, attachment *url.URL) (*url.URL, error) {
	name := path.Base(attachment.Path)
	for {
		for _, signed := range a.signed {
			if strings.Contains(path.Base(signed.Path), name) {
				return signed, nil
			}
		}
		if len(a.unread) == 0 {
			return attachment, nil
		}
		next := a.unread[0]
		a.unread = a.unread[1:]
		if err := a.render(ctx, next); err != nil && !Gone(err) {
			return nil, err
		}
	}
}

type rendering struct {
	HTML string `json:"body_html"`
}

// render notes the attachments in one text, or in a list of them.
func (a *Attachments) render(ctx context.Context, source string) error {
	isList := strings.HasSuffix(source, "s")
	for page := 1; page != 0 && page <= maxRenderedPages; {
		texts, address := make([]rendering, 1), source
		var into any = &texts[0]
		if isList {
			into, address = &texts, fmt.Sprintf("%s?per_page=%d&page=%d", source, perPage, page)
		}
		req, err := a.repo.api.NewRequest(http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		req.Header.Set("Accept", "application/vnd.github.full+json")
		resp, err := a.repo.api.Do(ctx, req, into)
		if err != nil {
			return apiError(err)
		}
		for _, text := range texts {
			for _, image := range renderedImage.FindAllStringSubmatch(text.HTML, -1) {
				if u, err := url.Parse(html.UnescapeString(image[1])); err == nil && isAttachment(a.repo.client.webURL, u) {
					a.signed = append(a.signed, u)
				}
			}
		}
		page = resp.NextPage
	}
	return nil
}
