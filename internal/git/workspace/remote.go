package workspace

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/trust"
)

var (
	// ErrNoSuchRef says that the remote has no such branch or commit.
	ErrNoSuchRef = errors.New("no such ref on the remote")
	// ErrUnavailable says that the remote could not be reached or failed. Trying again may succeed.
	ErrUnavailable = errors.New("the remote is unavailable")
)

// RefusedError is the remote's refusal of a fetch or a push. Trying again will not help.
type RefusedError struct {
	// Message is what the remote said. It is other people's text.
	Message string
}

func (e *RefusedError) Error() string { return "refused by the remote: " + e.Message }

// ForWorkflow reports whether a push was refused for a workflow file that it would bring to the branch.
func (e *RefusedError) ForWorkflow() bool {
	return strings.Contains(e.Message, "to create or update workflow")
}

// Permanent reports that a retry would be refused too.
func (*RefusedError) Permanent() bool { return true }

// Remote is a repository served over HTTP, or at a file URL. HTTPS_PROXY, HTTP_PROXY and NO_PROXY apply.
type Remote struct {
	// URL holds no credential.
	URL string
	// Token is asked for the password before each command. Nil means anonymous access.
	Token func(context.Context) (string, error)
	// AwaitToken, if set, is called when the remote refuses as it would a token that is too new for it.
	// It pauses, and reports whether to try again with the same token.
	AwaitToken func(ctx context.Context, token string, try int) bool
	// CAFile holds roots to trust beside the system's. It may be empty.
	CAFile string
}

// read is runGit for a command that is safe to repeat. It retries, since a fetch takes several requests
// and fails if any of them does.
func (r Remote) read(ctx context.Context, repo repository, args ...string) error {
	const tries, pause, retryWindow = 3, 200 * time.Millisecond, 30 * time.Second
	for try, began := 1, time.Now(); ; try++ {
		_, stderr, err := r.runGit(ctx, repo, args...)
		if !errors.Is(err, ErrUnavailable) || try == tries || time.Since(began) > retryWindow || strings.Contains(stderr, "returned error: 429") {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause * time.Duration(try)):
		}
	}
}

// runGit runs a git command that contacts the remote.
func (r Remote) runGit(ctx context.Context, repo repository, args ...string) (stdout, stderr string, err error) {
	var token string
	if r.Token != nil {
		if token, err = r.Token(ctx); err != nil {
			return "", "", fmt.Errorf("get a token for git: %w", err)
		}
	}
	for try := 0; ; try++ {
		stdout, stderr, err = r.runWithToken(ctx, repo, token, args)
		if err == nil || r.AwaitToken == nil || !badToken.MatchString(stderr) && !noAccess.MatchString(stderr) {
			return stdout, stderr, err
		}
		if !r.AwaitToken(ctx, token, try) {
			return stdout, stderr, cmp.Or(context.Cause(ctx), err)
		}
	}
}

// runWithToken passes the token in git's environment, so it is on no command line and in no file.
func (r Remote) runWithToken(ctx context.Context, repo repository, token string, args []string) (stdout, stderr string, err error) {
	cmd := repo.git(ctx, slices.Concat([]string{
		"-c", "protocol.version=2",
		"-c", "http.followRedirects=false", // git would send the token on to the new host
		"-c", "http.lowSpeedLimit=1",
		"-c", "http.lowSpeedTime=300",
	}, args)...)
	cmd.Env = append(cmd.Env, proxyEnv()...)
	if strings.HasPrefix(r.URL, "file://") {
		cmd.Env = append(cmd.Env, "GIT_ALLOW_PROTOCOL=file")
	}

	if r.CAFile != "" {
		system := trust.System()
		roots, err := writeRoots(r.CAFile, system)
		if err != nil {
			return "", "", err
		}
		defer os.Remove(roots)
		cmd.Env = append(cmd.Env, "GIT_SSL_CAINFO="+roots)
		// Git would parse the system's roots a second time from their directory, which is most of a small fetch.
		if system != nil {
			cmd.Env = append(cmd.Env, "GIT_SSL_CAPATH="+os.DevNull)
		}
	}
	hide := strings.NewReplacer()
	if r.Token != nil {
		basic := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
		cmd.Env = append(cmd.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader",
			"GIT_CONFIG_VALUE_0=Authorization: Basic "+basic)
		if token != "" {
			hide = strings.NewReplacer(token, "[token]", basic, "[token]")
		}
	}

	stdout, stderr, err = run(ctx, cmd)
	stdout, stderr = hide.Replace(stdout), hide.Replace(stderr)
	if _, failed := errors.AsType[*gitError](err); failed {
		err = remoteFailure(stderr)
	}
	return stdout, stderr, err
}

var (
	missingRef = regexp.MustCompile(`couldn't find remote ref|not our ref|unadvertised object`)
	badToken   = regexp.MustCompile(`could not read Username|Authentication failed`)
	noAccess   = regexp.MustCompile(`repository '.*' not found|returned error: 40[14]|HTTP 40[14]|not granted|denied to|not accessible by integration`)
	// finalStatus matches the HTTP answers that a second try would meet again: not 408 or 429.
	finalStatus = regexp.MustCompile(`(returned error:|HTTP) (30\d|40[0-79]|41\d|42[0-8]|451)|repository '.*' not found`)
)

// remoteFailure sorts a failed command by what git said.
func remoteFailure(stderr string) error {
	switch {
	case missingRef.MatchString(stderr):
		return ErrNoSuchRef
	case badToken.MatchString(stderr):
		return &RefusedError{Message: "the token was not accepted (HTTP 401)"}
	case finalStatus.MatchString(stderr):
		return &RefusedError{Message: stderr}
	default:
		return fmt.Errorf("%w: %s", ErrUnavailable, stderr)
	}
}

// proxyEnv passes on this process's proxy settings, in the lower case that git always reads.
func proxyEnv() []string {
	var env []string
	for _, name := range []string{"https_proxy", "http_proxy", "no_proxy"} {
		for _, spelling := range []string{strings.ToUpper(name), name} {
			if value := os.Getenv(spelling); value != "" {
				env = append(env, name+"="+value)
				break
			}
		}
	}
	return env
}

// writeRoots joins the system's roots and caFile in a temporary file, because a file given to git
// replaces the system's.
func writeRoots(caFile string, system []byte) (string, error) {
	extra, err := trust.Extra(caFile)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "paddock-roots-*.pem")
	if err != nil {
		return "", err
	}
	_, err = file.Write(slices.Concat(extra, []byte("\n"), system))
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
