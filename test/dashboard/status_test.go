package dashboard_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

const (
	meanPath = "stats/mean.go"
	sound    = "package stats\n\nfunc Mean(sum, n int) int {\n\treturn sum / max(n, 1)\n}\n"
	buggy    = "package stats\n\nfunc Mean(sum, n int) int {\n\treturn sum / n // BUG(critical): n may be zero\n}\n"
)

// wantRun requires that a run's page and the API agree on its verdict and its open findings.
func wantRun(t *testing.T, server *servetest.Server, id string, verdict state.Verdict, open string) {
	t.Helper()
	page := server.Get("/runs/" + id).Body
	if run := server.Await(id, queue.Completed); run.Verdict != verdict || !strings.Contains(page, ">"+open+" open") {
		t.Errorf("the verdict is %s, want %s with %s open:\n%s", run.Verdict, verdict, open, page)
	}
}

func TestARunsPageSpeaksOfItsOwnCommit(t *testing.T) {
	for name, base := range map[string]string{"a change": "main", "the whole tree": ""} {
		t.Run(name, func(t *testing.T) {
			repo, _, cli := setUp(t, harness.Files{"README.md": "Statistics.\n"})
			repo.Git("switch", "-q", "-c", "a")
			repo.Commit("Add the mean", harness.Files{meanPath: buggy})
			repo.Git("switch", "-q", "-c", "b")
			repo.Commit("Mend it", harness.Files{meanPath: sound})
			server := servetest.Start(t, cli)
			review := func(head string) string { return server.Await(server.Submit(repo.Dir, head, base), queue.Completed).ID }

			a, b := review("a"), review("b")
			wantRun(t, server, a, state.VerdictFail, "1")
			review("a")
			wantRun(t, server, b, state.VerdictPass, "0")
		})
	}
}

func TestARepositorysPageFollowsItsMainBranch(t *testing.T) {
	for name, mend := range map[string]func(*harness.Repo){
		"a fix":      func(repo *harness.Repo) { repo.Commit("Mend", harness.Files{meanPath: sound}) },
		"a deletion": func(repo *harness.Repo) { repo.Git("rm", "-q", meanPath); repo.Commit("Delete", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			repo, _, cli := setUp(t, harness.Files{"README.md": "Statistics.\n", meanPath: buggy})
			server := servetest.Start(t, cli)
			isListedAsOpen := func() bool {
				server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed)
				link := regexp.MustCompile(`href="(/repos/[^"]+)"`).FindStringSubmatch(server.Get("/repos").Body)
				return strings.Contains(server.Get(link[1]+"?status=open").Body, "n may be zero")
			}
			before := isListedAsOpen()
			mend(repo)
			if after := isListedAsOpen(); !before || after {
				t.Errorf("it is listed as open before: %t, and after: %t", before, after)
			}
		})
	}
}

func TestARefutedFindingIsNotCountedAsOpen(t *testing.T) {
	repo, _, cli := setUp(t, harness.Files{meanPath: strings.Replace(buggy, "n may", "REFUTE n may", 1)})
	settings := harness.TempDir(t)
	harness.WriteFiles(t, settings, harness.Files{"config.json": `{"repos": [{"match": "**", "verify": true}]}`})
	server := servetest.Start(t, cli.WithEnv("CLAWPATCH_CONFIG="+settings+"/config.json"))
	wantRun(t, server, server.Await(server.Submit(repo.Dir, "main", ""), queue.Completed).ID, state.VerdictPass, "0")
}
