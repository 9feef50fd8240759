package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// What an [Event] may hold. GitHub sends nothing larger.
const (
	// maxText is for a description, a comment or a review.
	maxText = 256 << 10
	// maxLine is for a title, a name or an id.
	maxLine = 1 << 10
	// maxItems is the most repositories that an account can own.
	maxItems = 100_000
	maxPulls = 1000
)

// errOverLimit marks a delivery that has no meaning without the part of it that is too large.
var errOverLimit = errors.New("the delivery is over a limit")

// plainFirstWord matches a word that could be a command, and that opens no markup.
var plainFirstWord = regexp.MustCompile(`^\s*[\w/@:.!-]+\s`)

// bound shortens what people wrote, and refuses an event whose names or ids are too long.
func (e *Event) bound() error {
	e.Subject.Title, e.Comment.Path = boundedTitle(e.Subject.Title), boundedTitle(e.Comment.Path)
	for _, text := range []*string{&e.Subject.Body, &e.Comment.Body, &e.Review.Body, &e.FormerBody} {
		*text = boundedText(*text)
	}
	for _, name := range []string{
		e.Repo.Owner, e.Repo.Name, e.Repo.DefaultBranch, e.Sender.Login, e.Label, e.RolesAt,
		e.Subject.Author, e.Subject.Association, e.Subject.HeadSHA, e.Review.Node,
		e.Check.HeadSHA, e.Check.ExternalID, e.Check.Button, e.MergeGroup.HeadSHA, e.MergeGroup.BaseSHA,
	} {
		if len(name) > maxLine {
			return fmt.Errorf("%w: a name or an id has %d bytes, and may have %d", errOverLimit, len(name), maxLine)
		}
	}
	if len(e.Check.Pulls) > maxPulls {
		return fmt.Errorf("%w: a check is on more than %d pull requests", errOverLimit, maxPulls)
	}
	return nil
}

func boundedTitle(title string) string {
	if len(title) <= maxLine {
		return title
	}
	note := fmt.Sprintf(" [cut: the title had %d bytes]", len(title))
	return strings.ToValidUTF8(title[:maxLine-len(note)], "") + note
}

// boundedText keeps only the first word of Markdown that is too long. To keep more could show what it
// hides, since half of an HTML comment or a link definition is visible text.
func boundedText(text string) string {
	if len(text) <= maxText {
		return text
	}
	return plainFirstWord.FindString(text[:maxLine]) +
		fmt.Sprintf("[cut: this text had %d bytes, and the limit is %d KiB, so the rest is left out]", len(text), maxText>>10)
}

// list is a JSON array of at most maxItems objects. Decoded items can take many times the room of their JSON.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		return errors.New("it is not a list")
	}
	// Empty structs take no memory, so the items are counted before any is kept.
	var items []struct{}
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	if len(items) > maxItems {
		return fmt.Errorf("%w: a list has more than %d items", errOverLimit, maxItems)
	}
	return json.Unmarshal(data, (*[]T)(l))
}
