package serve

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
	"github.com/clawrun/clawrun/test/harness/postgres"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// startTogether starts replicas at once, each with a disk of its own.
func (r *rig) startTogether(count int) []servetest.Client {
	var processes []*harness.Process
	for range count {
		processes = append(processes, r.cli.WithEnv(servetest.AnyPort, "CLAWPATCH_STATE_DIR="+harness.TempDir(r.t)).Start("serve"))
	}
	var clients []servetest.Client
	for _, process := range processes {
		clients = append(clients, servetest.Connect(r.t, process))
	}
	return clients
}

func TestIdleReplicasHelpUnderOneLimitThroughAPooler(t *testing.T) {
	t.Parallel()
	const features, limit = 16, 5
	database := postgres.NewDatabase(t)
	r := newRig(t, features, "CLAWPATCH_DATABASE_URL="+postgres.NewPooler(t, database), "CLAWPATCH_RUN_JOBS=2", fmt.Sprint("CLAWPATCH_MAX_IN_FLIGHT=", limit))
	replicas := r.startTogether(3)
	gate := r.model.Hold()
	id := replicas[0].Submit(r.repo.Dir, "main", "")
	// Three replicas with two jobs each want six calls, so one has to wait.
	gate.WaitFor(limit)
	harness.Eventually(t, "a call to wait", func() bool {
		return postgres.Value[string](t, database, "SELECT count(*) FILTER (WHERE granted) || ' of ' || count(*) FROM clawrun.server_calls") == "5 of 6"
	})
	r.model.WantCount(limit)
	gate.Release()

	equal(t, "findings", len(replicas[1].Await(id, queue.Completed).Findings), features)
	r.model.WantCount(features)
	replicas[2].WaitUntil(id, "to count the helpers' calls", func(run servetest.Run) bool { return run.Usage.Calls == features })
	equal(t, "helpers", len(ofKind(replicas[2].Events(id), queue.HelpStart)), 2)
}

func TestARunAndItsJobAreAcceptedTogether(t *testing.T) {
	t.Parallel()
	database := postgres.NewDatabase(t)
	proxy := postgres.NewProxy(t, database)
	r := newRig(t, 1, "CLAWPATCH_DATABASE_URL="+proxy.URL)
	server := r.start()
	count := func(table string) int { return postgres.Value[int](t, database, "SELECT count(*) FROM clawrun."+table) }
	postgres.Exec(t, database, "ALTER TABLE clawrun.server_runs ADD CONSTRAINT refuse CHECK (false)")
	server.Do(post, "/v1/runs", servetest.Ask(r.repo.Dir, "main", "")).Want(http.StatusServiceUnavailable)
	equal(t, "jobs of a run that was refused", count("river_job"), 0)
	postgres.Exec(t, database, "ALTER TABLE clawrun.server_runs DROP CONSTRAINT refuse")

	gate := r.model.Hold()
	id := r.submit(server)
	gate.WaitFor(1)
	proxy.Cut()
	server.Do(get, "/readyz", "").Want(http.StatusServiceUnavailable, "database is unavailable")
	server.Get("/healthz")
	gate.Release()
	proxy.Restore()
	server.Await(id, queue.Completed)
	server.Get("/readyz")
	r.model.WantCount(1)
	equal(t, "runs", count("server_runs"), 1)
	server.Kill().WantAbsent(postgres.Password)
}

func TestARunThatMissedItsTurnDoesNotWaitOutABacklog(t *testing.T) {
	t.Parallel()
	database := postgres.NewDatabase(t)
	other := harness.NewRepo(t, buggy("other", 1))
	r := newRig(t, 1, "CLAWPATCH_DATABASE_URL="+database, "CLAWPATCH_WORKERS=1")
	server := r.start("CLAWPATCH_ALLOWED_REPOS=" + r.repo.Dir + "," + other.Dir)
	gate := r.model.Hold()
	r.submit(server)
	gate.WaitFor(1)
	var last string
	for range 4 {
		last = r.submit(server)
	}
	// This is where a run stands that was accepted while its predecessor's job was being handed out.
	late := server.Submit(other.Dir, "main", "")
	postgres.Exec(t, database, "UPDATE clawrun.river_job SET priority = 2 WHERE args->>'run' = $1", late)
	gate.Release()
	started := server.Await(late, queue.Completed).StartedAt
	equal(t, "it starts before the backlog's last run", started.Before(server.Await(last, queue.Completed).StartedAt), true)
}

func TestThreeReplicasThroughAKillARestartAndAPause(t *testing.T) {
	engine.Require(t)
	const features, background = 2, 9
	database, repo, model := postgres.NewServer(t), harness.NewRepo(t, harness.Packages(1)), harness.NewModel(t)
	names := []string{"killed", "restart", "paused"}
	for i := range background {
		names = append(names, fmt.Sprintf("b%dx", i))
	}
	for _, name := range names {
		branch(repo, name, features)
	}
	var haunted atomic.Bool
	model.Handle("", func(call harness.Call) harness.Reply {
		if haunted.Load() {
			return harness.ReviewReply(harness.NewFinding("low", "from a fenced replica", call.Paths()[0], 1))
		}
		time.Sleep(100 * time.Millisecond)
		return harness.DefaultReply(call)
	})
	spec := containerSpec(repo, model, "CLAWPATCH_DATABASE_URL="+database.URL(), shortLeases, "CLAWPATCH_WORKERS=2")
	containers, clients := map[string]*engine.Container{}, map[string]servetest.Client{}
	for range 3 {
		container := spec.Start(t)
		containers[container.Hostname] = container
	}
	for name, container := range containers {
		clients[name] = servetest.Connect(t, container)
	}
	anyone := func() (client servetest.Client) {
		for _, client = range clients {
			break
		}
		return client
	}
	ids := map[string]string{}
	// catch holds the call of one run, with three more runs under way, and takes its replica out of clients.
	catch := func(round int) (*harness.Gate, string) {
		gate := model.HoldIf(func(call harness.Call) bool { return strings.HasPrefix(call.Paths()[0], names[round]) })
		for _, name := range append([]string{names[round]}, names[3+3*round:6+3*round]...) {
			ids[name] = anyone().Submit(engine.RepoDir, name, "main")
		}
		gate.WaitFor(1)
		gate.Bypass()
		return gate, anyone().Run(ids[names[round]]).Worker
	}

	_, victim := catch(0)
	containers[victim].Kill()
	delete(clients, victim)
	anyone().Await(ids["killed"], queue.Completed)
	if starts := ofKind(anyone().Events(ids["killed"]), queue.AttemptStart); starts[len(starts)-1].Lock == nil || starts[len(starts)-1].Lock.Rule != state.RuleAge {
		t.Errorf("want a takeover by age, got %+v", starts)
	}

	gate, _ := catch(1)
	database.Crash(t)
	anyone().Do(get, "/readyz", "").Want(http.StatusServiceUnavailable)
	gate.Release()
	database.Start(t)
	anyone().Await(ids["restart"], queue.Completed)

	gate, victim = catch(2)
	sleeper := clients[victim]
	containers[victim].Pause()
	delete(clients, victim)
	for _, id := range ids {
		equal(t, "findings", len(anyone().Await(id, queue.Completed).Findings), features)
	}
	before := anyone().Run(ids["paused"])
	haunted.Store(true)
	gate.Release()
	containers[victim].Resume()
	containers[victim].WaitStderr(`"msg":"run taken over by another worker","run":"` + ids["paused"])
	equal(t, "fenced commits are counted", strings.Contains(sleeper.Get("/metrics").Body, "clawrun_fenced_commits_total 0\n"), false)
	after := sleeper.Run(ids["paused"])
	equal(t, "the run after its old owner woke", fmt.Sprint(after.Status, after.ReviewID, after.FinishedAt), fmt.Sprint(before.Status, before.ReviewID, before.FinishedAt))

	store, err := state.Open(t.Context(), state.Options{DatabaseURL: database.URL(), Project: engine.RepoDir})
	harness.Must(t, err)
	defer store.Close()
	findings, err := store.Findings().All(t.Context())
	harness.Must(t, err)
	equal(t, "findings in the store", len(findings), len(names)*features)
	for _, finding := range findings {
		feature, err := store.Features().Get(t.Context(), finding.FeatureID)
		harness.Must(t, err)
		equal(t, "commits of "+finding.Title, len(feature.AnalysisHistory), 1)
	}
}
