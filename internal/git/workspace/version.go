package workspace

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
)

// LeastGit is the first git that takes settings from GIT_CONFIG_COUNT. An older one ignores them, and so
// sends no token and runs no Git LFS filter.
const LeastGit = "2.31"

var versionNumbers = regexp.MustCompile(`(\d+)\.(\d+)`)

// RequireGit returns an error unless version, which "git --version" printed, is least or later.
func RequireGit(version, least string) error {
	if slices.Compare(parseVersion(version), parseVersion(least)) < 0 {
		return fmt.Errorf("%.100q is not git %s or later", version, least)
	}
	return nil
}

func parseVersion(text string) []int {
	match := versionNumbers.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	return []int{major, minor}
}

// CheckGit returns the version of the git on PATH, and an error if it does not run or is older than [LeastGit].
func CheckGit(ctx context.Context) (version string, err error) {
	if version, err = repository(os.TempDir()).output(ctx, "--version"); err != nil {
		return "", err
	}
	return version, RequireGit(version, LeastGit)
}
