package setup

import (
	_ "embed" // for the template
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/paddock-app/paddock/internal/github"
)

// The files that are written beside the operator's.
const (
	keyFile = "app.pem"
	envFile = "paddock.env"
)

//go:embed paddock.yml.tmpl
var operatorTemplate string

// paths returns the files to write, in order. The operator's is last, so if it exists then they all do.
func paths(config string) []string {
	return []string{filepath.Join(filepath.Dir(config), keyFile), filepath.Join(filepath.Dir(config), envFile), config}
}

// checkRoom makes sure that the files can be written, and would replace nothing.
func checkRoom(config string) error {
	if name := filepath.Base(config); name == keyFile || name == envFile {
		return fmt.Errorf("the operator's file cannot be named %s; give --config another name", name)
	}
	var taken []string
	for _, path := range paths(config) {
		if _, err := os.Lstat(path); err == nil {
			taken = append(taken, path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(taken) > 0 {
		return fmt.Errorf(`setup never overwrites a file, and found %s; to check that App run "paddock doctor", and to create another give --config a path in an empty directory`,
			strings.Join(taken, ", "))
	}
	dir := filepath.Dir(config)
	var trial *os.File
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		trial, err = os.CreateTemp(dir, ".paddock-setup-")
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s (%w); run setup as the user who will run the service, or change --config", dir, errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

func (p *plan) operatorFile(app *github.NewApp) (string, error) {
	parsed, err := template.New("paddock.yml").Funcs(template.FuncMap{"quote": strconv.Quote, "url": withScheme}).Parse(operatorTemplate)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = parsed.Execute(&text, struct {
		*plan
		App              *github.NewApp
		KeyFile, EnvFile string
	}{p, app, keyFile, envFile})
	return text.String(), err
}

// write writes all the files or none.
func (p *plan) write(app *github.NewApp) error {
	operator, err := p.operatorFile(app)
	if err != nil {
		return err
	}
	secrets := fmt.Sprintf("# The secrets that %s names.\nPADDOCK_WEBHOOK_SECRET=%s\nPADDOCK_CLIENT_SECRET=%s\n%s=%s\n",
		filepath.Base(p.Config), app.WebhookSecret, app.ClientSecret, p.Key.Variable, p.Key.value)
	files := paths(p.Config)
	for i, content := range []string{app.PrivateKey, secrets, operator} {
		if err := create(files[i], content); err != nil {
			for _, written := range files[:i] {
				err = errors.Join(err, os.Remove(written))
			}
			return err
		}
	}
	return nil
}

// create makes a file that only its owner can read. It replaces nothing, and follows no link.
func create(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
