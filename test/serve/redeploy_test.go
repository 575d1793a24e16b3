package serve

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/engine"
	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func containerSpec(repo *harness.Repo, model *harness.Model, env ...string) engine.Spec {
	return engine.Spec{Repo: repo, Env: slices.Concat(model.Env(), env, []string{servetest.AnyPort, "CLAWPATCH_ALLOWED_REPOS=" + engine.RepoDir})}
}

func TestFiftyRunsThroughTenRedeploys(t *testing.T) {
	t.Parallel()
	engine.Require(t)
	const runs, features, redeploys = 50, 2, 10
	repo, model := harness.NewRepo(t, harness.Packages(1)), harness.NewModel(t)
	// Answers take their time, so that a kill finds some changes answered and others in flight.
	model.Handle("", func(call harness.Call) harness.Reply {
		time.Sleep(time.Duration(call.Number%4) * 100 * time.Millisecond)
		return harness.DefaultReply(call)
	})
	api := githubtest.New(t, repo.Dir)
	var pulls []servetest.PullEvent
	for i := range runs {
		pull := openPull(repo, api, fmt.Sprintf("p%02dx", i), features)
		pull.CloneURL = engine.RepoDir
		pulls = append(pulls, pull)
	}
	spec := containerSpec(repo, model, githubEnv(api)...)
	spec.State = engine.NewVolume(t)
	random := rand.New(rand.NewPCG(8, 8))
	// Each deployment has other variables, another hostname and another uid, and runs the image's own command.
	deploy := func(generation int) (*engine.Container, servetest.Client) {
		token := fmt.Sprint("made-up-token-", generation)
		spec.User = fmt.Sprintf("%d:65532", 1000+generation)
		container := spec.WithEnv("CLAWPATCH_API_TOKEN="+token, fmt.Sprint("CLAWPATCH_MAX_IN_FLIGHT=", 1+random.IntN(8)),
			fmt.Sprint("CLAWPATCH_WORKERS=", 3+random.IntN(4)+generation/redeploys*10)).Start(t)
		client := servetest.Connect(t, container)
		client.Token = token
		return container, client
	}

	gate := model.Hold()
	container, client := deploy(0)
	var ids []string
	for _, pull := range pulls {
		ids = append(ids, accepted(client.Deliver(pull)))
	}
	gate.Release()
	// storedAt holds the number of calls by which each package's answer was on the volume.
	storedAt := map[string]int{}
	for generation := 1; generation <= redeploys; generation++ {
		model.WaitFor(min(model.Count()+1+random.IntN(5), runs))
		time.Sleep(time.Duration(random.IntN(1200)) * time.Millisecond)
		container.Kill()
		for name, content := range harness.ReadTree(t, spec.State.Snapshot(), "repos") {
			if _, title, found := strings.Cut(content, `"title":"`); found && path.Base(path.Dir(name)) == "answers" && path.Base(name)[0] != '.' {
				if folder, _, _ := strings.Cut(title, " "); storedAt[folder] == 0 {
					storedAt[folder] = model.Count()
				}
			}
		}
		container, client = deploy(generation)
	}

	attempts := 0
	for _, id := range ids {
		run := client.Await(id, queue.Completed)
		equal(t, "findings", len(run.Findings), features)
		attempts += run.Attempts
	}
	t.Logf("%d attempts and %d calls for %d runs and %d features", attempts, model.Count(), runs, runs*features)
	equal(t, "runs were interrupted, with answers stored", attempts > runs && len(storedAt) > 0, true)
	for _, call := range model.Calls() {
		if at := storedAt[path.Dir(call.Paths()[0])]; at > 0 && call.Number > at {
			t.Errorf("call %d asks about %s, whose answer was stored by call %d", call.Number, call.Paths(), at)
		}
	}
	equal(t, "summaries", len(api.Comments()), runs)
	equal(t, "inline comments", len(api.Inline()), runs*features)
	pending := map[string]bool{}
	for _, status := range api.Statuses() {
		if status.State == "pending" {
			pending[status.Commit] = true
		}
	}
	equal(t, "statuses, with at most one that is pending for each run", len(api.Statuses()), runs+len(pending))
	equal(t, "writes, of which a result needs three", api.Writes(), 3*runs+len(pending))

	listen := "CLAWPATCH_LISTEN=" + strings.TrimPrefix(client.URL, "http://")
	container.Exec("sh", "-c", listen+" clawrun healthcheck").Wait().WantExit(0)
	container.Stop().WantExit(0).WantAbsent("made-up-token", `"level":"ERROR"`, "permission denied")
}
