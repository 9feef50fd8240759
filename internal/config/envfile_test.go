package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/roles"
)

// withEnvFile parses a file whose last key names an env_file. Empty variables leave that file out.
func withEnvFile(t *testing.T, variables string) (*config.Config, error) {
	t.Helper()
	dir := t.TempDir()
	if variables != "" {
		if err := os.WriteFile(filepath.Join(dir, "paddock.env"), []byte(variables), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text := "github: {webhook_secret: ['${A}', '${B}', '${C}']}\nenv_file: paddock.env\n"
	return config.Parse(roles.File{Name: filepath.Join(dir, "paddock.yml"), Data: []byte(text)}, func(name string) string { return "inherited " + name })
}

func TestEnvFileComesBeforeTheEnvironment(t *testing.T) {
	t.Parallel()
	cfg, err := withEnvFile(t, "# Secrets\r\n\r\nA=a=#$b\r\nexport B = 'two words'\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if got := cfg.GitHub.WebhookSecrets; !slices.Equal(got, []config.Secret{"a=#$b", "two words", "inherited C"}) {
		t.Errorf("got %q, %q and %q", string(got[0]), string(got[1]), string(got[2]))
	}
	if !slices.Contains(cfg.HiddenPaths(), filepath.Join(filepath.Dir(cfg.Path), "paddock.env")) {
		t.Errorf("the file is not among the hidden paths %v", cfg.HiddenPaths())
	}
}

func TestEnvFileMistakeIsPlacedAndNotRepeated(t *testing.T) {
	t.Parallel()
	_, err := withEnvFile(t, "A=a\nsk-made-up\n")
	if err == nil || !strings.Contains(err.Error(), "paddock.env:2: the line sets no variable") || strings.Contains(err.Error(), "sk-made-up") {
		t.Errorf("got %v", err)
	}
}

func TestMissingEnvFileStopsOnlyTheService(t *testing.T) {
	t.Parallel()
	cfg, err := withEnvFile(t, "")
	if err != nil {
		t.Fatal(err)
	}
	if err := cfg.CheckServe(); err == nil || !strings.Contains(err.Error(), "env_file cannot be read: no such file") {
		t.Errorf("got %v", err)
	}
}

func TestEnvFileValues(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]config.Secret{
		`A="abc" # note`:                    "abc",
		`A='abc'# it's a "note"`:            "abc",
		"A=abc\t# note":                     "abc",
		`A=#abc#d`:                          "#abc#d",
		`A= # none yet`:                     "inherited A",
		`  export A = "a # b"  `:            "a # b",
		`A=it's`:                            "it's",
		`A=pa$$word$1`:                      "pa$$word$1",
		`A='${B} \n $(c)'`:                  `${B} \n $(c)`,
		`A="a \"c\" \\n \d \${e}"`:          "a \"c\" \\n \\d ${e}",
		"PEM=\"one\r\nB=two\r\n\" # c\nA=a": "a",
		"A=old\nA=new":                      "new",
		"\ufeffA=a\rD=d":                    "a",
	} {
		cfg, err := withEnvFile(t, line+"\nC=after")
		if err != nil {
			t.Errorf("%q: %v", line, err)
		} else if got := cfg.GitHub.WebhookSecrets; !slices.Equal(got, []config.Secret{want, "inherited B", "after"}) {
			t.Errorf("%q: got %q, %q and %q", line, string(got[0]), string(got[1]), string(got[2]))
		}
	}
}

func TestEnvFileRefusesWhatItWouldMisread(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`A="sk-made-up`:                 ":1: the value's quote is never closed",
		"A=\"sk-made-up\nB=\"b\"":       ":1: the value's quotes do not enclose all of it",
		`A='sk-made-up' note`:           ":1: the value's quotes do not enclose all of it",
		`A=“sk-made-up”`:                ":1: the value has typographic quotes",
		"B='1\n2'\nA=${sk-made-up}":     ":3: the value names a variable or a command",
		`A="$(cat sk-made-up)"`:         ":1: the value names a variable or a command",
		`A=$OTHER_KEY`:                  ":1: the value names a variable or a command",
		"A: sk-made-up":                 ":1: the line sets no variable",
		"\xff\xfeA\x00=\x00a\x00\n\x00": ":1: the file is not UTF-8 text",
	} {
		if _, err := withEnvFile(t, text); err == nil || !strings.Contains(err.Error(), "paddock.env"+want) || strings.Contains(err.Error(), "sk-made-up") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
