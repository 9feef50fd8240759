package operator

import (
	"bufio"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/record"
)

func TestEveryLineOfADecisionLogStaysJSON(t *testing.T) {
	const head = `{"session":"s1","repo":"/","number":0,"role":"","sender":"",`
	const log = `{"action":"fs:read"}` + "\n" + `{"act{"action":"fs:read"}` + "\n" + `{"action`
	whole := head + `"action":"fs:read"}` + "\n" + head + `"unreadable":"{\"act{\"action\":\"fs:read\"}"}` + "\n"
	for state, want := range map[record.State]string{record.Running: whole, record.Finished: whole + head + `"unreadable":"{\"action"}` + "\n"} {
		var got strings.Builder
		err := attribute(bufio.NewReader(strings.NewReader(log)), &record.Session{ID: "s1", State: state}, func(line []byte) error {
			_, err := got.Write(line)
			return err
		})
		if err != nil || got.String() != want {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", state, err, &got, want)
		}
	}
}
