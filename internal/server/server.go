// Package server is `clawrun serve`: it takes review requests, and finishes them through any
// number of kills and redeploys. This package only wires the parts together:
//
//	api, intake, dashboard   the ways in, behind auth
//	catchup                  pull requests whose webhook was missed
//	service                  what they may ask for
//	queue                    accepted runs and their events, in files
//	queue/postgres           the same in PostgreSQL and River, for replicas
//	runner                   one attempt at one run, within the calls that limiter allows
//	pulls                    results, statuses and commands on pull requests
//	repos, mirror            a repository's store, token and checkouts
//	policy, spend            its settings and budget, and what it has cost
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/api"
	"github.com/clawrun/clawrun/internal/server/auth"
	"github.com/clawrun/clawrun/internal/server/dashboard"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/workflow"
)

// Options is what the command line says. The rest comes from Workspace.Environ.
type Options struct {
	// Workspace is the start of each run's options. Its Root only places a relative StateDir.
	Workspace workflow.Options
	// Log gets one JSON object a line.
	Log      io.Writer
	LogLevel slog.Level
	// Drain, once closed, starts no new work and gives calls in flight the shutdown grace.
	Drain <-chan struct{}
}

// The bounds on clients.
const (
	maxConnections = 1024
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	readTimeout    = 30 * time.Second
	writeTimeout   = 2 * time.Minute
	idleTimeout    = time.Minute
	// lastRequests is how long requests may go on after the runs have drained.
	lastRequests = time.Second
	// lastWrites is how long after the shutdown grace the runs have to put themselves back.
	lastWrites = 15 * time.Second
)

var errSlowDrain = errors.New("the runs could not be put back in time; the next server takes them over")

// Serve runs until Drain is closed and the runs are put back, or until ctx ends.
func Serve(ctx context.Context, options Options) error {
	w := options.Workspace
	settings, warnings, err := config.LoadLive(w.Environ, config.Flags{
		StateDir: w.StateDir, ConfigFile: w.ConfigFile, Provider: w.Provider, Model: w.Model, Effort: w.ReasoningEffort,
	})
	if err != nil {
		return err
	}
	log := newLogger(options.Log, options.LogLevel, settings)
	for _, warning := range warnings {
		log.Warn(warning)
	}
	guards, err := auth.New(settings)
	if err != nil {
		return err
	}
	host, port, _ := auth.SplitListen(settings.Current().Server.Listen) // auth.New has checked it.
	for address := net.JoinHostPort(host, port); ctx.Err() == nil; {
		if address, err = serveAt(ctx, address, options, settings, guards, log); err != nil {
			return err
		}
		select {
		case <-options.Drain:
			return nil
		default: // The database has a new URL.
		}
	}
	return nil
}

// serveAt serves until it is drained, from outside or for a new database URL. It returns the address that it had.
func serveAt(ctx context.Context, address string, options Options, settings *config.Live, guards *auth.Guard, log *slog.Logger) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	options.Drain = drainOnRotation(ctx, options.Drain, settings, log)
	p, err := assemble(ctx, options, settings, log)
	if err != nil {
		return "", err
	}
	defer p.close()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", fmt.Errorf("%w; choose another address with CLAWPATCH_LISTEN", err)
	}
	address = listener.Addr().String()
	web := &http.Server{
		Handler: routes(p.service, guards.WithStore(p.shared)), MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
	log.Info("listening", "address", address, "state", p.dir, "worker", p.runner.Worker, "version", options.Workspace.Version)
	return address, p.serve(ctx, web, netutil.LimitListener(listener, maxConnections), options.Drain)
}

// routes is every path that the server answers.
func routes(s *service.Service, guards *auth.Guard) http.Handler {
	mux := http.NewServeMux()
	api.Mount(mux, s, guards)
	dashboard.Mount(mux, s, guards)
	return mux
}

// serve goes on answering while the runs drain, so that a request which is already on its way is not lost.
func (p *parts) serve(ctx context.Context, web *http.Server, listener net.Listener, drain <-chan struct{}) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	background, stopBackground := context.WithCancel(ctx)
	defer stopBackground()
	var tasks sync.WaitGroup
	go func() { fail(web.Serve(listener)) }()
	tasks.Go(func() { p.inbox.Watch(ctx, drain) })
	tasks.Go(func() { p.pulls.Run(ctx, drain) })
	tasks.Go(func() { p.collectRegularly(background) })
	tasks.Go(func() { p.catchUp.Watch(background) })
	if p.helps {
		tasks.Go(func() { p.runner.HelpWhenIdle(ctx) })
	}
	tasks.Go(func() {
		select {
		case <-drain:
			p.log.Info("stopping")
			time.AfterFunc(p.settings.Current().ShutdownGrace+lastWrites, func() { fail(errSlowDrain) })
		case <-background.Done():
		}
		stopBackground()
	})
	if err := p.queue.Dispatch(ctx, drain, p.runner.Work); err != nil {
		fail(err)
	}
	tasks.Wait()
	failure := context.Cause(ctx)
	closing, cancel := context.WithTimeout(ctx, lastRequests)
	defer cancel()
	if web.Shutdown(closing) != nil {
		_ = web.Close() // Whoever is left is too slow to wait for.
	}
	p.log.Info("stopped")
	if errors.Is(failure, context.Canceled) {
		return nil
	}
	return failure
}

// workerName tells apart the processes of one host too.
func workerName() string {
	host, _ := os.Hostname()
	if os.Getpid() == 1 {
		return cmp.Or(host, "unknown")
	}
	return fmt.Sprintf("%s/%d", host, os.Getpid())
}
