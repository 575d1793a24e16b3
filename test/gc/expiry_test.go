package gc_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/gc"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/workflow"
)

const longAgo = "2001-01-01T00:00:00.000Z"

func digest(digit byte) string { return strings.Repeat(string(digit), 32) + ".json" }

func runID(number int) string { return fmt.Sprintf("20010101T0000%02d-abcdef", number) }

func backdate(t *testing.T, path string, days int) {
	t.Helper()
	then := time.Now().AddDate(0, 0, -days)
	harness.Must(t, os.Chtimes(path, then, then))
}

// aged puts files into the state that were last written years ago.
func (f *fixture) aged(names ...string) {
	f.t.Helper()
	for _, name := range names {
		content := bytes.NewBufferString("{}")
		if strings.HasSuffix(name, ".gz") {
			content.Reset()
			harness.Must(f.t, gzip.NewWriter(content).Close())
		}
		harness.WriteFiles(f.t, f.store.Dir(), harness.Files{name: content.String()})
		backdate(f.t, f.path(name), 1000)
	}
}

// oldRun stores a run that ended years ago, and returns its files.
func (f *fixture) oldRun(number int, changes ...func(*state.Run)) (paths []string) {
	f.t.Helper()
	id := runID(number)
	harness.Must(f.t, f.store.Runs().Upsert(f.t.Context(), []string{id}, func(_ string, run *state.Run) error {
		run.ID, run.Status, run.StartedAt, run.FinishedAt = id, state.RunCompleted, longAgo, longAgo
		for _, change := range changes {
			change(run)
		}
		return nil
	}))
	for _, name := range []string{"plans/" + id + ".json", "results/" + id + ".jsonl.gz", "reports/" + id + ".md"} {
		f.aged(name)
		paths = append(paths, f.path(name))
	}
	return append(paths, f.path("runs/"+id+".json"))
}

func TestWhichRunsExpire(t *testing.T) {
	f := newFixture(t)
	old := f.oldRun(0)
	kept := [][]string{
		f.oldRun(1, func(run *state.Run) { run.Status, run.FinishedAt = state.RunRunning, "" }),
		f.oldRun(2, func(run *state.Run) { run.FinishedAt = state.Now() }),
		f.oldRun(3, func(run *state.Run) { run.StartedAt, run.FinishedAt = "then", "later" }),
		f.oldRun(4),
		f.oldRun(9),
	}
	f.aged("runs/"+runID(4)+".json", "reports/"+runID(5)+".md", "reports/my-notes.md")
	harness.WriteFiles(t, f.store.Dir(), harness.Files{"reports/" + runID(6) + ".md": "new"})

	report := f.gc("--yes")
	f.want(report, runID(0), gc.Removed, "the retention is 90 days")
	f.want(report, runID(1), gc.Kept, "running")
	f.want(report, runID(3), gc.Kept, "no readable date")
	f.want(report, runID(4), gc.Kept, "unreadable")
	f.want(report, runID(5), gc.Removed, "no run record")
	f.want(report, runID(9), gc.Kept, "newest")
	f.wantGone(append(old, f.path("reports/"+runID(5)+".md"))...)
	f.wantThere(f.path("reports/my-notes.md"), f.path("reports/"+runID(6)+".md"))
	for _, paths := range kept {
		f.wantThere(paths...)
	}
}

func TestStateThatGitTracksStays(t *testing.T) {
	f := newFixture(t)
	f.oldRun(0)
	f.oldRun(1)
	f.sh(f.repo.Dir, "cp -Rp "+f.store.Dir()+" .clawpatch; git add -f .clawpatch; git commit -qm State")
	f.cli = f.cli.WithEnv("CLAWPATCH_STATE_DIR=")
	f.want(f.gc("--yes"), runID(0), gc.Kept, "git tracks")
	if changed := f.repo.Git("status", "--porcelain", "--untracked-files=no"); changed != "" {
		t.Errorf("git status prints %s", changed)
	}
}

func TestFindingsAndPatchesNeverExpire(t *testing.T) {
	f := newFixture(t)
	f.repo.Commit("Code", harness.Packages(1))
	f.cli = f.cli.WithEnv(harness.NewModel(t).Env()...)
	f.cli.Run("ci", "--all").WantExit(0)
	finding := harness.Records[state.Finding](t, f.store.Dir(), "findings")[0]
	f.cli.Run("triage", "--finding", finding.ID, "--status", "wont-fix").WantExit(0)
	f.cli.Run("ci", "--all").WantExit(0)
	folders := []string{"manifests", "journal", "undone", "attempts", "diffs", "patches", "changes"}
	for _, folder := range folders {
		f.aged(folder + "/" + digest('a'))
	}
	folders = append(folders, "findings", "features")
	before := harness.ReadTree(t, f.store.Dir(), folders...)
	f.gc("--yes", "--older-than", "1ns")
	if !maps.Equal(before, harness.ReadTree(t, f.store.Dir(), folders...)) {
		t.Error("the collection changed what must never expire")
	}
	harness.WantRuns(t, f.store.Dir(), state.RunCompleted)
	f.cli.Run("show", "--finding", finding.ID).WantExit(0).WantStdout("wont-fix")
}

func TestWhichAnswersExpire(t *testing.T) {
	f := newFixture(t)
	f.aged("answers/"+digest('a'), "answers/"+digest('b'), "answers/notes.json", "proposals/"+digest('a'), "fresh/"+digest('a')[:32], "fresh/"+digest('b')[:32])
	backdate(t, f.path("fresh/"+digest('b')[:32]), 100)
	backdate(t, f.path("answers/"+digest('b')), 100)
	f.want(f.gc("--yes"), "answers", gc.Removed, "1 of 3 unused for over 180 days")
	f.wantGone(f.path("answers/"+digest('a')), f.path("proposals/"+digest('a')), f.path("fresh/"+digest('a')[:32]))
	f.wantThere(f.path("answers/"+digest('b')), f.path("answers/notes.json"), f.path("fresh/"+digest('b')[:32]))
	f.want(f.gc("--older-than", "99d"), "answers", gc.Removed, "99 days")
	f.cli = f.cli.WithEnv("CLAWPATCH_KEEP_ANSWERS_DAYS=7")
	f.want(f.gc(), "answers", gc.Removed, "7 days")
}

func TestAnAnswerUsedSinceItWasListedStays(t *testing.T) {
	f := newFixture(t)
	f.aged("answers/" + digest('a'))
	shelf := f.store.Shelf(state.Answers)
	entries, err := shelf.List(t.Context())
	harness.Must(t, errors.Join(err, shelf.Touch(t.Context(), digest('a')), shelf.Touch(t.Context(), digest('b'))))
	if expired, err := shelf.Expire(t.Context(), entries[0]); expired || err != nil {
		t.Errorf("Expire gives %t, %v", expired, err)
	}
	f.wantThere(f.path("answers/" + digest('a')))
	f.wantGone(f.path("answers/" + digest('b')))
}

func TestASharedCacheExpiresOnlyOnRequest(t *testing.T) {
	f := newFixture(t)
	answer := "cache/answers/" + digest('a')
	f.aged(answer)
	f.cli = f.cli.WithEnv("CLAWPATCH_CACHE_DIR=" + f.path("cache"))
	f.want(f.gc("--yes"), "answers", gc.Kept, "--shared-cache")
	f.wantThere(f.path(answer))
	f.want(f.gc("--yes", "--shared-cache"), "answers", gc.Removed, "")
	f.wantGone(f.path(answer))
}

func TestOnlyAbandonedTemporaryFilesGo(t *testing.T) {
	f := newFixture(t)
	const abandoned, busy, foreign = "findings/.tmp-0123456789abcdef", "findings/.tmp-fedcba9876543210", "findings/.tmp-mine"
	f.aged(abandoned, busy, foreign)
	writer, err := os.Open(f.path(busy))
	harness.Must(t, err)
	defer writer.Close()
	harness.Must(t, syscall.Flock(int(writer.Fd()), syscall.LOCK_EX))
	for _, report := range []gc.Report{f.gc(), f.gc("--yes")} {
		if f.want(report, abandoned, gc.Removed, ""); len(report.Items) != 1 {
			t.Errorf("the report holds %+v", report.Items)
		}
	}
	f.wantGone(f.path(abandoned))
	f.wantThere(f.path(busy), f.path(foreign))
}

func TestARescueExpiresOnlyOnceItHasASecondCopy(t *testing.T) {
	f := newFixture(t)
	tree := f.deadTree()
	f.sh(tree, "echo work > a.txt; git stash -q; echo more > a.txt")
	refs := f.rescue(tree)
	id := filepath.Base(refs)
	files := []string{f.path("ledger/" + id + ".json"), f.path("rescues/" + id + ".bundle"), f.path("rescues/" + id + ".patch")}
	f.want(f.gc("--yes"), id, gc.Kept, "within the retention")

	editJSON(t, files[0], func(entry *gc.Rescue) { entry.RescuedAt = longAgo })
	f.want(f.gc(), id, gc.Removed, "reach all of it")
	f.sh(f.repo.Dir, "mv .git away")
	f.want(f.gc("--yes"), id, gc.Kept, "only copy")
	f.sh(f.repo.Dir, "mv away .git; git update-ref -d "+refs+"stash")
	f.want(f.gc("--yes"), id, gc.Kept, "only copy")
	f.repo.Git("gc", "--quiet", "--prune=now")
	report := f.gc("--yes")
	f.want(report, id, gc.Kept, "only copy")
	f.wantThere(files...)

	f.sh(f.repo.Dir, report.Rescues[0].Restore)
	f.want(f.gc("--yes"), id, gc.Removed, "reach all of it")
	f.wantGone(files...)
}

func TestARescueThatNothingExplainsStays(t *testing.T) {
	f := newFixture(t)
	f.aged("rescues/orphan.bundle", "rescues/odd.bundle")
	entry := fmt.Sprintf(`{"schemaVersion":1,"id":"odd","rescuedAt":%q,"repository":%q}`, longAgo, f.repo.Path(".git"))
	harness.WriteFiles(t, f.store.Dir(), harness.Files{"ledger/odd.json": entry})
	report := f.gc("--yes")
	f.want(report, "rescues/orphan.bundle", gc.Kept, "no entry")
	f.want(report, "odd", gc.Kept, "unreadable")
	f.wantThere(f.path("rescues/orphan.bundle"), f.path("rescues/odd.bundle"))
}

func TestAPersonCanDiscardARescue(t *testing.T) {
	f := newFixture(t)
	f.sh(f.deadTree(), "echo work > a.txt")
	id := f.gc("--yes").Rescues[0].ID
	f.want(f.gc("--discard", id), id, gc.Removed, "1 file")
	f.wantThere(f.path("rescues/" + id + ".bundle"))
	f.gc("--discard", id, "--yes")
	f.wantGone(f.path("rescues/"+id+".bundle"), f.path("ledger/"+id+".json"))
	f.cli.Run("gc", "--discard", id).WantExit(2).WantStderr("rescue not found")
}

func TestBadInputIsAUsageError(t *testing.T) {
	f := newFixture(t)
	for _, args := range []string{"--older-than=30", "--older-than=0d", "--older-than=-1h", "--discard=../x", "--discard=", "--export=x", "--yes --dry-run"} {
		f.cli.Run(append([]string{"gc"}, strings.Fields(args)...)...).WantExit(2)
	}
	f.cli.WithEnv("CLAWPATCH_KEEP_RUNS_DAYS=0").Run("gc").WantExit(2).WantStderr("CLAWPATCH_KEEP_RUNS_DAYS")
	if _, err := workflow.GCStore(t.Context(), f.store, f.cli.Env, workflow.GCOptions{OlderThan: -1}); err == nil {
		t.Error("a negative age is accepted")
	}
}

func TestAStoreNeedsNoCheckout(t *testing.T) {
	f := newFixture(t)
	dead, live := f.deadTree(), f.liveTree()
	report, err := workflow.GCStore(t.Context(), f.store, f.cli.Env, workflow.GCOptions{Apply: true})
	harness.Must(t, err)
	f.want(*report, dead, gc.Removed, "dead")
	f.want(*report, live, gc.Kept, "held")
	if entries, _ := scratch.List(f.owner().Homes); len(entries) != 1 {
		t.Errorf("the home holds %+v", entries)
	}
}
