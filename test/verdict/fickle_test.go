package verdict_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// pull is a pull request. It edits only its own two files, so that git never meets a conflict.
type pull struct {
	name, base string
	// blockers holds, by id, the defect of each finding that has blocked it.
	blockers  map[string]string
	dismissed map[string]bool
}

func (p *pull) codePath() string  { return p.name + "/code.py" }
func (p *pull) guardPath() string { return p.name + "/guards.py" }

// team works on pull requests with a fickle reviewer.
type team struct {
	*rig
	random   *rand.Rand
	reviewer *fickleReviewer
	open     []*pull
	// unused names the folders that no pull request has had, and counter makes each new line unique.
	unused  []string
	counter int
}

func newTeam(t *testing.T, seed uint64) *team {
	m := &team{random: rand.New(rand.NewPCG(seed, 2)), reviewer: &fickleReviewer{seed: seed, read: map[string]bool{}}}
	files := harness.Files{readme: "A shop.\n", "trunk.py": "version = 0\n"}
	for _, name := range []string{"ash", "birch", "cedar", "elm", "fir", "oak"} {
		p := pull{name: name}
		m.unused, files[p.guardPath()] = append(m.unused, name), "import os\n"
		files[p.codePath()] = m.function("x + ") + m.function("x + ")
	}
	m.rig = newRig(t, files, seed%3 == 2)
	m.model.Handle("", m.reviewer.reply)
	return m
}

func (m *team) function(expression string) string {
	m.counter++
	return fmt.Sprintf("def work_%d(x):\n    return %s%[1]d\n\n\n", m.counter, expression)
}

func (m *team) checkedOut() code {
	files := code{}
	for path := range strings.FieldsSeq(m.repo.Git("ls-files")) {
		files[path] = m.repo.Read(path)
	}
	return files
}

func (m *team) argsOf(p *pull, more ...string) []string {
	now := m.checkedOut()
	m.reviewer.set(func() { m.reviewer.code = now })
	return append([]string{"ci", "--json", "--fail-on", "high", "--since", p.base, "--change", p.name}, more...)
}

// review runs a round, and checks what must hold after every one.
func (m *team) review(p *pull, more ...string) (run summary, items []item) {
	m.Helper()
	result := m.cli.Run(m.argsOf(p, more...)...)
	if result.ExitCode != 0 {
		result.WantExit(9)
	}
	run = harness.JSON[summary](result)
	items = harness.JSON[struct{ Items []item }](m.cli.Run("report", "--json", "--run", run.Run).WantExit(0)).Items
	blocks := map[string]bool{}
	for _, listed := range items {
		if listed.Status == "open" && !listed.Existing && (listed.Severity == "high" || listed.Severity == "critical") {
			blocks[listed.ID], p.blockers[listed.ID] = true, defectTitle.FindString(listed.Title)
		}
	}
	want(m.rig, "the gate fails", result.ExitCode == 9, len(blocks) > 0)

	diff, now := m.repo.Git("diff", p.base+"...HEAD")+"\n", m.checkedOut()
	for id, defect := range p.blockers {
		isCaused := now.isLive(defect) && strings.Contains(diff, "+    return x / zero_"+defect+"\n")
		if isCaused && blocks[id] == p.dismissed[id] {
			m.Fatalf("%s on defect %s blocks: %t, and is dismissed: %t\n%+v\n%s", id, defect, blocks[id], p.dismissed[id], items, diff)
		}
	}
	m.reviewer.set(func() {
		for line := range strings.SplitSeq(diff, "\n") {
			if text, isAdded := strings.CutPrefix(line, "+"); isAdded && text != "" && text[0] != '+' && !m.reviewer.read[text] {
				m.Errorf("the reviewer was never asked about %q", text)
			}
		}
	})
	return run, items
}

// wantFree requires a round that makes no call.
func (m *team) wantFree(p *pull) {
	m.Helper()
	before := m.model.Count()
	m.review(p)
	want(m.rig, "calls of a round with nothing new", m.model.Count()-before, 0)
}

func (m *team) liveDefects(p *pull) (live []string) {
	now := m.checkedOut()
	for line := range strings.SplitSeq(now[p.codePath()], "\n") {
		if match := defectLine.FindStringSubmatch(line); match != nil && now.isLive(match[1]) {
			live = append(live, match[1])
		}
	}
	return live
}

func (m *team) fix(p *pull, defect string) {
	if m.random.IntN(2) == 0 {
		m.repo.Commit("Guard", harness.Files{p.guardPath(): m.repo.Read(p.guardPath()) + "\n" + guardOf(defect) + "\n"})
	} else {
		m.repo.Commit("Mend", harness.Files{p.codePath(): strings.Replace(m.repo.Read(p.codePath()), "zero_"+defect+"\n", "one_"+defect+"\n", 1)})
	}
}

func (m *team) addFunction(p *pull, expression string) {
	parts := []string{m.repo.Read(p.codePath()), m.function(expression)}
	m.random.Shuffle(2, func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	m.repo.Commit("Add", harness.Files{p.codePath(): parts[0] + parts[1]})
}

func (m *team) start(base string) *pull {
	p := &pull{name: m.unused[0], base: base, blockers: map[string]string{}, dismissed: map[string]bool{}}
	m.unused, m.open = m.unused[1:], append(m.open, p)
	m.repo.Git("switch", "-q", "-c", p.name, base)
	m.addFunction(p, "x / zero_")
	return p
}

// rewrite has a pull request's commits replaced, and carries those that are stacked on it along.
func (m *team) rewrite(p *pull, onto string, how func()) {
	forks := map[*pull]string{}
	for _, child := range m.open {
		if child.base == p.name {
			forks[child] = m.repo.Git("merge-base", p.name, child.name)
		}
	}
	how()
	for child, fork := range forks {
		m.repo.Git("rebase", "-q", "--onto", onto, fork, child.name)
		child.base = onto
	}
	m.checkOut(p.name)
	m.repo.Git("update-ref", "-d", "ORIG_HEAD")
	m.repo.Git("reflog", "expire", "--expire=now", "--all")
	m.repo.Git("prune")
}

// killAtAReply kills a round somewhere between its first answer and its end.
func (m *team) killAtAReply(p *pull) {
	replying := make(chan struct{}, 1)
	m.reviewer.set(func() { m.reviewer.replying = replying })
	killed := m.cli.Start(m.argsOf(p)...)
	<-replying
	for range m.random.IntN(8) {
		m.repo.Head() // Each takes a few milliseconds.
	}
	killed.KillUnlessEnded()
}

// keepOnlyRecords leaves what a job with no state has from the summary.
func (m *team) keepOnlyRecords() {
	entries, err := os.ReadDir(m.stateDir)
	harness.Must(m, err)
	for _, entry := range entries {
		if entry.Name() != "changes" {
			harness.Must(m, os.RemoveAll(filepath.Join(m.stateDir, entry.Name())))
		}
	}
}

var moves = strings.Fields("defect defect sound comment typo fix fix revert revert rebase merge-main squash stack merge dismiss dismiss kill lose rerun fresh")

func (m *team) step() {
	if len(m.open) == 0 {
		if len(m.unused) > 0 {
			m.review(m.start("main"))
		}
		return
	}
	p, move := m.open[m.random.IntN(len(m.open))], moves[m.random.IntN(len(moves))]
	m.Logf("%s on %s", move, p.name)
	m.checkOut(p.name)
	// A new base may have brought work, so that only the round after it has nothing new.
	_, items := m.review(p)
	switch live := m.liveDefects(p); move {
	case "defect", "sound":
		m.addFunction(p, map[string]string{"defect": "x / zero_", "sound": "x + "}[move])
	case "comment":
		m.counter++
		m.repo.Commit("Say", harness.Files{p.codePath(): strings.Replace(m.repo.Read(p.codePath()), "):\n", fmt.Sprintf("):\n    # Safe %d.\n", m.counter), 1)})
	case "typo":
		m.counter++
		m.repo.Commit("Typo", harness.Files{p.name + "/README.md": fmt.Sprintf("Draft %d.\n", m.counter)})
	case "fix":
		if len(live) > 0 {
			m.fix(p, live[m.random.IntN(len(live))])
		}
	case "revert":
		if m.repo.Git("rev-list", "--count", p.base+"..HEAD") != "1" && m.repo.Git("rev-list", "--merges", "HEAD~1..HEAD") == "" {
			m.repo.Git("revert", "--no-commit", "HEAD")
			m.repo.Git("commit", "-q", "--allow-empty", "-m", "Revert")
		}
	case "rebase", "merge-main", "squash":
		if p.base == "main" {
			m.moveWithMain(p, move)
			m.wantFree(p)
		}
	case "stack":
		if len(m.unused) > 0 && p.base == "main" {
			p = m.start(p.name)
		}
	case "merge":
		if p.base == "main" {
			m.merge(p)
			return
		}
	case "dismiss":
		if i := slices.IndexFunc(items, func(listed item) bool { return listed.Status == "open" && !listed.Existing }); i >= 0 {
			m.triage(items[i].ID, "false-positive")
			p.dismissed[items[i].ID] = true
			m.wantFree(p)
		}
	case "kill":
		m.addFunction(p, "x / zero_")
		m.killAtAReply(p)
	case "lose":
		if m.stateDir != "" {
			m.keepOnlyRecords()
		}
		m.wantFree(p)
	case "rerun":
		m.wantFree(p)
	case "fresh":
		m.review(p, "--fresh")
	}
	m.review(p)
}

func (m *team) moveWithMain(p *pull, move string) {
	m.counter++
	m.checkOut("main")
	m.repo.Commit("Main moves", harness.Files{"trunk.py": fmt.Sprintf("version = %d\n", m.counter)})
	m.checkOut(p.name)
	m.rewrite(p, p.name, func() {
		if move == "rebase" {
			m.repo.Git("rebase", "-q", "main")
			return
		}
		m.repo.Git("merge", "-q", "--no-edit", "main")
		if move == "squash" {
			m.repo.Git("reset", "-q", "--soft", "main")
			m.repo.Git("commit", "-q", "--allow-empty", "-m", "Squashed")
		}
	})
}

func (m *team) merge(p *pull) {
	m.rewrite(p, "main", func() {
		m.checkOut("main")
		m.repo.Git("merge", "-q", "--no-commit", []string{"--no-ff", "--squash"}[m.random.IntN(2)], p.name)
		m.repo.Git("commit", "-q", "--allow-empty", "-m", "Merge")
	})
	m.open = slices.DeleteFunc(m.open, func(other *pull) bool { return other == p })
}

// finish fixes every defect, and requires that a reviewer who sees this can clear each finding that the change caused.
func (m *team) finish(p *pull) {
	m.checkOut(p.name)
	for _, defect := range m.liveDefects(p) {
		m.fix(p, defect)
	}
	m.reviewer.set(func() { m.reviewer.isHonest = true })
	m.review(p)
	if run, items := m.review(p, "--fresh"); run.Verdict == "fail" {
		m.Fatalf("every defect is fixed, and still: %+v\nof %v\n%s", items, slices.Sorted(maps.Keys(p.blockers)), m.repo.Git("diff", p.base+"...HEAD"))
	}
}

func TestAFickleReviewerMovesNoVerdictWithoutAReason(t *testing.T) {
	const steps = 16
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := newTeam(t, seed)
			for range steps {
				m.step()
			}
			for _, p := range m.open {
				m.finish(p)
			}
		})
	}
}
