package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/server/catchup"
	"github.com/clawrun/clawrun/internal/server/intake"
	"github.com/clawrun/clawrun/internal/server/limiter"
	"github.com/clawrun/clawrun/internal/server/metrics"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/policy"
	"github.com/clawrun/clawrun/internal/server/pulls"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/repos"
	"github.com/clawrun/clawrun/internal/server/runner"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/internal/stats"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// The server's folders in the state directory. A one-shot command can share it, since a store uses none of these.
const (
	inboxFolder   = "inbox"
	serverFolder  = "server"
	reposFolder   = "repos"
	mirrorsFolder = "mirrors"
)

// scrapePatience bounds what a series reads from the store.
const scrapePatience = 5 * time.Second

// parts is a server that is ready to listen.
type parts struct {
	dir      string
	settings *config.Live
	log      *slog.Logger
	// disk is the server's store on this disk, and shared the one that all its replicas see.
	disk, shared *state.Store
	queue        queue.Queue
	limiter      runner.Limiter
	repos        *repos.Repos
	runner       *runner.Runner
	service      *service.Service
	inbox        *intake.Inbox
	pulls        *pulls.Pulls
	catchUp      *catchup.CatchUp
	// helps is set if other workers have their own machines, and so gain by sharing a run.
	helps   bool
	closers []func() error
}

func assemble(ctx context.Context, options Options, settings *config.Live, log *slog.Logger) (_ *parts, err error) {
	current := settings.Current()
	p := &parts{settings: settings, log: log}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	allowed, err := mirror.NewAllowlist(current.Server.AllowedRepos)
	if err != nil {
		return nil, config.Invalid("CLAWPATCH_ALLOWED_REPOS, %w", err)
	}
	if len(current.Server.AllowedRepos) == 0 {
		log.Warn("every request will be refused: set CLAWPATCH_ALLOWED_REPOS to the repositories that may be reviewed")
	}
	if _, err := proc.LookPath("git", current.Environ.Get("PATH")); err != nil {
		return nil, config.Invalid("serve needs git on its PATH: %w", err)
	}
	tokens, err := repos.NewTokens(settings)
	if err != nil {
		return nil, err
	}
	policies, warnings, err := policy.Load(current)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		log.Warn(warning)
	}
	if p.dir, err = prepareStateDir(options.Workspace.Root, current.StateDir); err != nil {
		return nil, err
	}
	if p.disk, err = p.openFiles(ctx, serverFolder); err != nil {
		return nil, err
	}
	p.closers = append(p.closers, p.disk.Close)
	p.repos = &repos.Repos{Settings: settings, Tokens: tokens, Policies: policies, Workspace: options.Workspace, Mirrors: &mirror.Mirrors{
		Dir: filepath.Join(p.dir, mirrorsFolder), Leases: p.disk, Allowed: allowed,
		Environ: current.Environ, FetchTimeout: current.Server.FetchTimeout,
	}}
	if current.Database.URL == "" {
		p.useFiles()
	} else if err := p.useDatabase(ctx); err != nil {
		return nil, err
	}
	p.closers = append(p.closers, p.repos.Stores.Close)
	p.connect(options.Drain)
	if err := p.queue.Check(ctx); err != nil {
		return nil, err
	}
	return p, p.validateSettings(ctx)
}

// validateSettings plans the review of an empty folder under each policy, so that a wrong lane,
// config file or provider stops the start, and not every run after it.
func (p *parts) validateSettings(ctx context.Context) error {
	empty := filepath.Join(p.disk.Dir(), "empty")
	if err := os.MkdirAll(empty, 0o770); err != nil {
		return fmt.Errorf("the state directory cannot be written: %w", err)
	}
	for match, chosen := range p.repos.Policies.All() {
		options := p.repos.Options(chosen)
		options.Root, options.Store, options.Warn = empty, p.disk, nil
		workspace, err := workflow.Open(ctx, options)
		if err == nil {
			_, err = workspace.Plan(ctx, workflow.ReviewOptions{All: true, Lanes: chosen.Lanes})
		}
		if err != nil && match != "" {
			return fmt.Errorf("the settings for %s: %w", match, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// useFiles keeps everything in the state directory.
func (p *parts) useFiles() {
	server := p.settings.Current().Server
	p.shared, p.limiter = p.disk, limiter.New(server.MaxInFlight)
	p.queue = queue.NewFiles(p.disk, queue.Limits{Depth: server.MaxQueued, Workers: server.Workers}, p.log)
	p.repos.Stores = repos.NewStores(p.disk, func(ctx context.Context, repo string) (*state.Store, error) {
		return p.openFiles(ctx, filepath.Join(reposFolder, mirror.Key(repo)))
	})
}

func (p *parts) connect(drain <-chan struct{}) {
	counts := metrics.New(func() (int, error) {
		ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
		defer cancel()
		requests, err := p.queue.Unfinished(ctx, "")
		return len(requests), err
	})
	reports, book := queue.NewReports(p.shared), spend.NewBook(p.shared)
	pace := rate.Inf
	if perMinute := p.settings.Current().Provider.CallsPerMinute; perMinute > 0 {
		pace = rate.Every(time.Minute / time.Duration(perMinute))
	}
	p.runner = &runner.Runner{
		Settings: p.settings, Queue: p.queue, Reports: reports, Leases: p.shared, Repos: p.repos,
		Limiter: p.limiter, Pace: rate.NewLimiter(pace, 1), Metrics: counts, Log: p.log, Worker: workerName(), Drain: drain, Spend: book,
	}
	p.service = &service.Service{
		Settings: p.settings, Queue: p.queue, Reports: reports, Leases: p.shared, Repos: p.repos,
		Metrics: counts, Log: p.log, Drain: drain, StateDir: p.dir, Spend: book,
	}
	counts.WatchSpend(p.spendByRepo)
	counts.WatchOutcomes(p.allOutcomes)
	p.catchUp = &catchup.CatchUp{Service: p.service, Shelf: p.shared.Shelf("catch-up")}
	p.connectPulls()
	p.inbox = &intake.Inbox{Dir: filepath.Join(p.dir, inboxFolder), Service: p.service}
}

// spendByRepo returns nothing while the store is away, so that the other series are still served.
func (p *parts) spendByRepo() (all []metrics.RepoSpend) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	listed, err := p.service.ListRepos(ctx)
	if err != nil {
		return nil
	}
	for _, repo := range listed {
		all = append(all,
			metrics.RepoSpend{Repo: repo.Name, Period: "day", Spent: repo.Today, Budget: repo.Budget.Day},
			metrics.RepoSpend{Repo: repo.Name, Period: "month", Spent: repo.Month, Budget: repo.Budget.Month})
	}
	return all
}

// allOutcomes, like spendByRepo, returns nothing if it cannot have them soon. gc keeps their cache filled.
func (p *parts) allOutcomes() []stats.Outcome {
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	always, _ := stats.ParseRange("all", "")
	outcomes, _ := p.service.Outcomes(ctx, always, "")
	return outcomes
}

func (p *parts) storeOptions() state.Options {
	locks := p.settings.Current().Locks
	return state.Options{
		StaleAfter: locks.StaleAfter, Grace: locks.Grace, DisableProbe: !locks.Probe,
		Warn: func(err error) { p.log.Warn("state", "error", err) },
	}
}

func (p *parts) openFiles(ctx context.Context, folder string) (*state.Store, error) {
	options := p.storeOptions()
	options.Dir = filepath.Join(p.dir, folder)
	if folder != serverFolder {
		options.AnswerDir = p.settings.Current().CacheDir
	}
	// Left to itself, a store makes its folder private, whatever the volume's group may do.
	if err := os.MkdirAll(options.Dir, 0o770); err != nil {
		return nil, fmt.Errorf("the state directory cannot be written by uid %d: %w", os.Getuid(), err)
	}
	return state.Open(ctx, options)
}

// prepareStateDir also sets the process's umask, so that what git writes has the directory's
// access for its group, and a redeploy under another uid of that group can clear it.
func prepareStateDir(root, given string) (string, error) {
	dir := cmp.Or(given, ".clawpatch")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = createStateDir(dir)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(dir)
	}
	if err != nil {
		return "", fmt.Errorf("make the state directory: %w; CLAWPATCH_STATE_DIR names another", err)
	}
	syscall.Umask(int(^info.Mode().Perm()&0o070 | 0o007))
	return dir, nil
}

func (p *parts) close() {
	for _, closer := range slices.Backward(p.closers) {
		if err := closer(); err != nil {
			p.log.Warn("cannot close the state", "error", err)
		}
	}
}

// createStateDir makes a new directory ignore itself, since it may lie in a checkout. One that exists is left as it is.
func createStateDir(dir string) error {
	_, missing := os.Stat(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil || missing == nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}
