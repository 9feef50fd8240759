package dispatch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// generalCommand addresses Paddock whatever its App is called.
const generalCommand = "/paddock"

// message is a comment, an inline comment or a review's body, and what it says to Paddock.
type message struct {
	webhook.Comment
	// delivery is the same however the message arrives, so that it starts a role once.
	delivery string
	speech   prompt.Speech
	// name is the mention or the command that its Words go with, if any.
	name string
	// unreadable says that its quotations and code could not be told from the rest.
	unreadable bool
	// mention says that it names Paddock. Two kinds need not: a reply in one of its threads, and a remark
	// on one of its pull requests.
	mention, reply, remark bool
	// quiet says that another remark of the same review gets the reaction or the notice.
	quiet bool
	// own says that it is the event's own message, and not a bot's, which could answer back.
	own    bool
	edited bool
}

func newMessage(comment webhook.Comment, delivery, bot string) message {
	speech, readable := prompt.SpeechOf(comment.Body)
	// A command at the very start is in no quotation, whatever follows it.
	if !readable && strings.HasPrefix(comment.Body, "/") {
		speech, readable = prompt.Speech(strings.Fields(comment.Body)[0]), true
	}
	m := message{Comment: comment, delivery: delivery, speech: speech, unreadable: !readable}
	if comment.Kind != webhook.Conversation {
		m.delivery = fmt.Sprintf("%s-%d", comment.Kind, comment.ID)
	}
	for _, name := range []string{"@" + bot, "@" + strings.TrimSuffix(bot, "[bot]"), generalCommand} {
		if m.Words, m.mention = speech.Find(name); m.mention {
			m.name = name
			return m
		}
	}
	m.Words = speech.Words()
	return m
}

// addressed reports whether the message is meant for Paddock, even if it has no role's command.
func (m *message) addressed() bool { return m.mention || m.reply || m.remark }

// answerable reports whether Paddock writes in answer to the message.
func (m *message) answerable() bool { return m.own && !m.quiet }

// toSomebody reports whether the message begins with an @name.
func (m *message) toSomebody(in webhook.Repo) bool { return m.speech.FirstMention(in.Owner) == 0 }

// commanded returns the roles whose command the message has, and makes its Words those that go with the command.
func (m *message) commanded(set *roles.Set) []roles.Role {
	return set.Having(func(t roles.Trigger) bool {
		if t.Comment == "" {
			return false
		}
		words, found := m.speech.Find(t.Comment)
		if found {
			m.name, m.Words = t.Comment, words
		}
		return found
	})
}

const (
	// emoji leaves out the character that stands for inline code.
	emoji = `(?:[^\P{So}\x{fffc}]|:[\w+-]+:?)`
	// stopClause is "stop" with the words that may go around it and add nothing.
	stopClause = `(?:(?:please|wait|no|sorry|oops|ok|okay|hey|actually|just|` + emoji + `+),? )*stop` +
		`(?: (?:it|this|that|work|working|working on (?:it|(?:this|that|the)(?: issue| pr| pull request)?)|right|now|for now|immediately|please|stop))*`
)

// stopWords match "stop" as a sentence of its own, or as the first clause of all. "Stop using tabs" is a correction.
var stopWords = regexp.MustCompile(`(?i)(?:^|[.!?…] )` + stopClause + `(?:$|[.!…]+ |[。！]| ` + emoji + `)|^` + stopClause + `(?:[,.!;:…]+ | [-–—]+ |—| \()`)

// saysStop never holds for a mere remark, which is about the code.
func (m *message) saysStop(set *roles.Set) bool {
	return (len(m.commanded(set)) > 0 || m.mention || m.reply) && !m.edited && m.hasStop()
}

// hasStop looks at the message's Words, and at the whole of each line that has its name.
func (m *message) hasStop() bool {
	return stopWords.MatchString(m.Words) || m.name != "" && slices.ContainsFunc(m.speech.Around(m.name), stopWords.MatchString)
}

// saysTheSame reports whether two bodies differ at most in their spacing and in which boxes are ticked.
func saysTheSame(a, b string) bool {
	unticked := strings.NewReplacer("[x]", "[ ]", "[X]", "[ ]")
	return slices.Equal(strings.Fields(unticked.Replace(a)), strings.Fields(unticked.Replace(b)))
}

var commandInFile = regexp.MustCompile(`comment["']?\s*:\s*["']?([^\s"',}]+)`)

// hasCommandOf guesses whether the message has a command from the text of a broken roles file.
func (m *message) hasCommandOf(text string) bool {
	return slices.ContainsFunc(commandInFile.FindAllStringSubmatch(text, -1), func(match []string) bool {
		_, found := m.speech.Find(match[1])
		return found
	})
}
