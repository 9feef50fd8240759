package roles

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/yamldoc"
)

const envPrefix = "env."

//nolint:gochecknoglobals // Constants.
var (
	variableName = lazyRegexp(`^[A-Za-z_]\w{0,127}$`)

	// paddockVariable matches what Paddock puts in a session's environment, and what would override it.
	paddockVariable = lazyRegexp(`(?i)^(PATH|HOME|TMPDIR|SHELL|PADDOCK_\w*` +
		`|(GH|GITHUB)_(ENTERPRISE_)?TOKEN|GH_HOST|GH_REPO` +
		`|(HTTPS?|ALL|NO)_PROXY|NODE_USE_ENV_PROXY` +
		`|SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO` +
		`|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+))$`)

	// operatorVariable matches what loads code into, or redirects, the programs that Paddock itself
	// starts: its init, the shell and git. Each agent's descriptor names its own.
	operatorVariable = lazyRegexp(`(?i)^((LD|DYLD|GLIBC|MALLOC|OPENSSL|BASH|GIT|GH|SSH|XDG|BUN|OTEL)_\w*` +
		`|GCONV_PATH|LOCPATH|GODEBUG|ENV|BASHOPTS|SHELLOPTS|PS4|ZDOTDIR|IS_SANDBOX` +
		`|NODE_(OPTIONS|PATH|TLS_REJECT_UNAUTHORIZED))$`)
)

// CheckVariable says why a name cannot be that of a credential or of an entry in a role's env.
// The error does not repeat the name.
func CheckVariable(name string) error {
	switch {
	case !variableName().MatchString(name):
		return errors.New("not a variable's name, which has letters, digits and underscores")
	case paddockVariable().MatchString(name):
		return errors.New("a variable that Paddock sets")
	}
	return nil
}

// CheckRepositoryVariable is [CheckVariable] for a name that a repository has written.
func CheckRepositoryVariable(name string) error {
	err := CheckVariable(name)
	if err == nil && isOperatorVariable(name) {
		return errors.New("a variable that only the operator may set")
	}
	return err
}

func isOperatorVariable(name string) bool {
	return operatorVariable().MatchString(name) || agent.IsConfigVariable(name)
}

func readCredentialName(v yamldoc.Value) (string, bool) {
	name, ok := v.Word()
	if !ok {
		return "", false
	}
	if err := CheckVariable(name); err != nil {
		v.Fail("has an entry that is "+err.Error(), "list names from the operator's credentials, never values")
		return "", false
	}
	return name, true
}

// envValue tells an empty variable from an absent one.
type envValue struct {
	text    string
	present bool
}

func envKey(name string) key {
	value := scalar(func(v yamldoc.Value) (envValue, bool) {
		if err := CheckVariable(name); err != nil {
			v.Fail("is "+err.Error(), "remove it")
			return envValue{}, false
		}
		text, ok := v.Text()
		if strings.Contains(text, "${") {
			v.Warn("holds ${, which is not expanded in a role", "write the value itself, or pass a secret as a credential")
		}
		return envValue{text, true}, ok
	}, differs)
	value.show = func(e envValue) string {
		if e.present && strings.TrimSpace(e.text) == "" {
			return strconv.Quote(e.text)
		}
		return e.text
	}
	k := newKey(envPrefix+name, value, accessor[envValue]{
		get: func(r *Role) envValue {
			text, present := r.Env[name]
			return envValue{text, present}
		},
		set: func(r *Role, e envValue) {
			if r.Env == nil {
				r.Env = map[string]string{}
			}
			r.Env[name] = e.text
		},
	}).pinnedByEscapes()
	if isOperatorVariable(name) {
		return k
	}
	return k.free()
}

// lazyRegexp is for patterns whose compiling would slow the start of every command.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
