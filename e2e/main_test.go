package e2e

import (
	"flag"
	"path"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

// coreTests show that the parts are wired together. They are all that -short runs, and the ones that
// "make test" also runs under the race detector, so each should serve in process: see [world.serve].
func coreTests() []func(*testing.T) {
	return []func(*testing.T){
		TestLabelledIssueBecomesAPullRequest,
		TestWorkOnAPullRequestGoesToItsBranch,
		TestOnlyWritersStartSessions,
		TestSessionIsCancelled,
		TestMessagesDuringATurnAreHeardBeforeAnythingIsPublished,
		TestSessionWaitsForAWorkerAsQueued,
		TestButtonsAndCommandsAreSafeToRepeat,
		TestWorkWaitsForAWritersApproval,
		TestOutageIsWaitedOut,
		TestSessionFollowsARename,
		TestToolsAndGatewayShareOneCapOnWrites,
		TestChangeToTheRolesIsChecked,
		TestButtonsNeedWriteAccessAndTheFormsToken,
	}
}

func TestMain(m *testing.M) {
	flag.Parse()
	if run := flag.Lookup("test.run").Value; testing.Short() && run.String() == "" {
		var names []string
		for _, test := range coreTests() {
			qualified := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
			names = append(names, strings.TrimPrefix(path.Ext(qualified), "."))
		}
		if err := run.Set("^(" + strings.Join(names, "|") + ")$"); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}
