// Package inventory resolves every role in every repository that Paddock serves, from the committed files.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/cireader"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

const progressEvery = 2 * time.Second

// Inventory is one run of the command.
type Inventory struct {
	Config *config.Config
	GitHub *github.Client
	// Organisation, if it has a name, stands in for each account's organisation's file.
	Organisation roles.File
	// SkipCI leaves the workflows unread, which saves most of the requests.
	SkipCI bool
	// Write gets the rows, by account, repository and role.
	Write    func(Row) error
	Progress io.Writer

	saying sync.Mutex
	totals Totals
}

// Totals count repositories, but for Roles.
type Totals struct {
	Served, Unenrolled, Roles int
	// Broken have a broken file or a role that cannot run.
	Broken int
	// Unread could not be read in full. An account that could not be listed counts as one.
	Unread int
}

// Run writes every row. A repository that cannot be read gets a row that says so, and is no error.
func (v *Inventory) Run(ctx context.Context) (Totals, error) {
	app, _, err := v.GitHub.Registration(ctx)
	if err != nil {
		return v.totals, fmt.Errorf("look up the App: %w", err)
	}
	for in, err := range v.GitHub.Installations(ctx) {
		switch {
		case err != nil:
			return v.totals, fmt.Errorf("list the installations: %w", err)
		case !v.Config.GitHub.Serves(in.Account.Login, app.Owner.Login):
			v.say("%s: left out, since it is not in github.owners", in.Account.Login)
		case !in.Suspended.IsZero():
			v.say("%s: left out, since its installation is suspended", in.Account.Login)
		default:
			if err := v.readAccount(ctx, in); err != nil {
				return v.totals, err
			}
		}
	}
	return v.totals, nil
}

func (v *Inventory) say(format string, args ...any) {
	v.saying.Lock()
	defer v.saying.Unlock()
	fmt.Fprintln(v.Progress, markdown.Visible(fmt.Sprintf(format, args...)))
}

func (v *Inventory) readAccount(ctx context.Context, in *github.Installation) error {
	login := in.Account.Login
	account := v.GitHub.Account(in.ID, login)
	defer account.Close(ctx)
	account.OnLimit = func(until time.Time) {
		v.say("%s: waiting until %s for GitHub's rate limit, half of which is left to sessions", login, until.Format(time.TimeOnly))
	}
	members, err := account.Members(ctx)
	if err != nil {
		v.totals.Unread++
		return errors.Join(ctx.Err(), v.Write(failedRow(login+"/*", err)))
	}
	r := reader{Inventory: v, account: account, shared: v.Organisation}
	if i := slices.IndexFunc(members, func(m github.Member) bool { return rolefiles.IsOrganisations(m.Name) }); r.shared.Name == "" && i >= 0 {
		r.shared, r.sharedErr = rolefiles.ReadShared(ctx, members[i].Repo)
	}
	installed := len(members)
	members = slices.DeleteFunc(members, func(m github.Member) bool { return v.Config.For(m.FullName()).Repository.Unenrolled })
	v.totals.Unenrolled += installed - len(members)

	done, said := 0, time.Now()
	v.say("%s: 0 of %d repositories read", login, len(members))
	for found := range inOrder(ctx, members, github.AccountReaders, r.read) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := v.record(found); err != nil {
			return err
		}
		if done++; done == len(members) || time.Since(said) > progressEvery {
			v.say("%s: %d of %d repositories read", login, done, len(members))
			said = time.Now()
		}
	}
	return ctx.Err()
}

func (v *Inventory) record(found finding) error {
	v.totals.Served++
	if found.broken {
		v.totals.Broken++
	}
	if found.unread {
		v.totals.Unread++
	}
	for _, row := range found.rows {
		if row.Role != "" {
			v.totals.Roles++
		}
		if err := v.Write(row); err != nil {
			return err
		}
	}
	return nil
}

// finding is what was found in one repository.
type finding struct {
	rows           []Row
	broken, unread bool
}

// reader reads the repositories of one account.
type reader struct {
	*Inventory
	account *github.Account
	// shared is the organisation's file, unless there is sharedErr.
	shared    roles.File
	sharedErr error
}

func (r reader) read(ctx context.Context, repo github.Member) finding {
	cfg := r.Config.For(repo.FullName())
	set, err := r.resolve(ctx, repo, cfg.Roles)
	if err != nil {
		_, broken := errors.AsType[roles.Problems](err)
		return finding{rows: []Row{failedRow(repo.FullName(), err)}, broken: broken, unread: !broken}
	}
	var found finding
	for _, role := range set.All() {
		row := newRow(repo.FullName(), role, cfg)
		if problem, unworkable := cfg.Unworkable(role); unworkable {
			row.Error, found.broken = problem.String(), true
		}
		found.rows = append(found.rows, row)
	}
	if !r.SkipCI {
		// Some of what CI's reader asks has a token of its own, for which the account does not wait.
		err = r.account.Patiently(ctx, func() error { return forecast(ctx, repo, set.All(), found.rows) })
	}
	for i, row := range found.rows {
		if err != nil && row.Permissions.Allows(tokens.Contents, tokens.Write) {
			found.rows[i].Error, found.unread = "its workflows were not read: "+record.Explain(err), true
		}
	}
	for _, forbidden := range set.Forbidden() {
		row := blankRow(repo.FullName())
		row.Role, row.Mode, row.Error = forbidden.Role.Name, forbidden.Role.Sandbox.Mode, forbidden.Reason()
		found.rows, found.broken = append(found.rows, row), true
	}
	slices.SortFunc(found.rows, byRole)
	return found
}

func (r reader) resolve(ctx context.Context, repo github.Member, operator *roles.Set) (*roles.Set, error) {
	if r.sharedErr != nil {
		return nil, r.sharedErr
	}
	r.shared.Shared = true
	return rolefiles.LoadAt(ctx, repo.Repo, "", r.shared, operator)
}

// forecast adds to each role's row what its branch would meet in CI.
func forecast(ctx context.Context, repo github.Member, all []roles.Role, rows []Row) error {
	open := sync.OnceValues(func() (*cireader.Site, error) { return cireader.OpenSite(ctx, repo.Repo) })
	for i, role := range all {
		if !role.Permissions.Allows(tokens.Contents, tokens.Write) {
			continue
		}
		site, err := open()
		if err != nil {
			return err
		}
		exposures, err := site.Forecast(ctx, role)
		if err != nil {
			return err
		}
		rows[i].meet(role, exposures)
	}
	return nil
}

// inOrder yields do's result for each item, in their order, and works on as many as ahead at once.
func inOrder[In, Out any](ctx context.Context, items []In, ahead int, do func(context.Context, In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var pending []chan Out
		for len(items) > 0 || len(pending) > 0 {
			for ; len(items) > 0 && len(pending) < ahead; items = items[1:] {
				item, result := items[0], make(chan Out, 1)
				pending = append(pending, result)
				running.Go(func() { result <- do(ctx, item) })
			}
			if !yield(<-pending[0]) {
				return
			}
			pending = pending[1:]
		}
	}
}
