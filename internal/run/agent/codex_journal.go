package agent

import (
	"encoding/json"
	"io"
	"os"
	"path"
	"syscall"
)

const (
	// journalDir holds a file for each of Codex's threads, as YEAR/MONTH/DAY/NAME.jsonl.
	journalDir   = codexDir + "/sessions"
	journalDepth = 4
	// The sandbox can write anything there, so these bound what the host looks at.
	maxJournalEntries = 512
	maxJournalBytes   = 1 << 30
	maxJournalLine    = 64 << 10
)

// codexJournal follows the files in which Codex records each answer's tokens as it arrives. They
// are its only running count.
type codexJournal struct {
	home    string
	threads map[string]*codexThread
	read    int64 // bytes, of all files
	entries int   // seen in the current walk
}

type codexThread struct {
	jsonLines
	offset  int64
	total   codexTokens
	answers int
}

// usage reads what is new. A file that cannot be read counts as it last did.
func (j *codexJournal) usage() Usage {
	if home, err := os.OpenRoot(j.home); err == nil {
		defer home.Close()
		j.entries = 0
		j.walk(home, journalDir, journalDepth)
	}
	var usage Usage
	for _, thread := range j.threads {
		usage.add(thread.total.Input, thread.total.Output)
		usage.Turns += thread.answers
	}
	return usage
}

func (j *codexJournal) walk(home *os.Root, name string, depth int) {
	if j.entries++; j.entries > maxJournalEntries {
		return
	}
	file, err := home.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // It may be a named pipe.
	if err != nil {
		return
	}
	defer file.Close()
	if depth == 0 {
		j.follow(name, file)
		return
	}
	children, _ := file.Readdirnames(maxJournalEntries)
	for _, child := range children {
		j.walk(home, path.Join(name, child), depth-1)
	}
}

func (j *codexJournal) follow(name string, file *os.File) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	thread := j.threads[name]
	if thread == nil {
		if len(j.threads) >= maxJournalEntries {
			return
		}
		thread = &codexThread{}
		thread.jsonLines = jsonLines{emit: thread.readRecord, extraDepth: 1, limit: maxJournalLine}
		j.threads[name] = thread
	}
	if fresh := min(info.Size()-thread.offset, maxJournalBytes-j.read); fresh > 0 {
		n, _ := io.Copy(thread, io.NewSectionReader(file, thread.offset, fresh))
		thread.offset += n
		j.read += n
	}
}

func (t *codexThread) readRecord(line []byte) {
	var record struct {
		Payload struct {
			Type string `json:"type"`
			Info struct {
				Total codexTokens `json:"total_token_usage"`
			} `json:"info"`
		} `json:"payload"`
	}
	if json.Unmarshal(line, &record) != nil || record.Payload.Type != "token_count" {
		return
	}
	if total := record.Payload.Info.Total; total.Input > t.total.Input {
		t.total = total
		t.answers++
	}
}
