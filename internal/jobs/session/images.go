package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // the formats that models take
	_ "image/jpeg"
	_ "image/png"
	"slices"
	"time"

	_ "golang.org/x/image/webp" // likewise

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/text/prompt"
)

// These keep a prompt's images within what the models' APIs take, and their fetching short.
const (
	maxImages      = 10
	maxImageBytes  = 3500 << 10
	maxImagesBytes = 12 << 20
	maxImageSide   = 8000
	maxImagePixels = 20_000_000
	imagesTime     = 45 * time.Second
)

// attachImages gives the turn's agent the images in its prompt and its messages, and records those that it cannot.
func (t *turn) attachImages(ctx context.Context) {
	s, shown := t.lease.Session, t.draft
	shown.Comments = slices.Clone(shown.Comments)
	for _, message := range quoteMessages(s, slices.Concat(s.Run.Told, s.Run.Untold)) {
		message.Trigger = true
		shown.Comments = append(shown.Comments, message)
	}
	images, missed := fetchImages(ctx, t.repo, s, shown.Images())
	t.job.Agent.Images = images
	record.Apply(s, missed)
}

// showsImage reports whether a message has to wait for the next turn, since images go only with a prompt.
func showsImage(m record.Message) bool {
	return len(prompt.Session{Comments: []prompt.Comment{{Body: m.Text}}}.Images()) > 0
}

// fetchImages returns the images at addresses that an agent can be given, and why it cannot have the others.
// No failure stops a session.
func fetchImages(ctx context.Context, repo *github.Repo, s *record.Session, addresses []string) (images []runner.Image, missed record.MissedImages) {
	ctx, stop := context.WithTimeout(ctx, imagesTime)
	defer stop()
	attachments := repo.Attachments(s.Subject.Number, s.Subject.Pull, s.Origin.Number)
	tries, room := 0, maxImagesBytes
	for _, address := range addresses {
		if len(images) == maxImages || tries == 2*maxImages {
			missed = missed.With(fmt.Sprintf("an agent gets at most %d images", maxImages))
			continue
		}
		content, err := attachments.Fetch(ctx, address, min(room, maxImageBytes))
		if !errors.Is(err, github.ErrNotAttachment) {
			tries++
		}
		var format string
		if err == nil {
			format, err = checkImage(content)
		}
		switch {
		case errors.Is(err, github.ErrTooLarge):
			missed = missed.With(fmt.Sprintf("an image may have %d KiB, and all together %d MiB", maxImageBytes>>10, maxImagesBytes>>20))
		case errors.Is(err, github.ErrNotAttachment):
			missed = missed.With(err.Error() + "; upload it in a comment")
		case err != nil:
			missed = missed.With(err.Error())
		default:
			name := prompt.ImageName(address) + "." + format
			if slices.ContainsFunc(images, func(other runner.Image) bool { return other.Name == name }) {
				name = fmt.Sprintf("%s-%d.%s", prompt.ImageName(address), len(images)+1, format)
			}
			images, room = append(images, runner.Image{Name: name, Content: content}), room-len(content)
		}
	}
	return images, missed
}

// checkImage returns an image's format. It decodes the whole, since a model's API fails a request for one broken image.
func checkImage(content []byte) (format string, err error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(content))
	switch {
	case err != nil:
		return "", errors.New("it is not a PNG, JPEG, GIF or WebP image")
	case max(size.Width, size.Height) > maxImageSide || size.Width*size.Height > maxImagePixels:
		return "", fmt.Errorf("an image may have %d pixels a side, and %d million in all", maxImageSide, maxImagePixels/1_000_000)
	}
	if _, _, err := image.Decode(bytes.NewReader(content)); err != nil {
		return "", errors.New("its file is damaged")
	}
	return format, nil
}
