package verdict_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

type lesson struct{ ID, Change, Reason string }

func (r *rig) lessons() []lesson {
	r.Helper()
	return harness.JSON[struct{ Lessons []lesson }](r.cli.Run("rules", "lessons", "--json").WantExit(0)).Lessons
}

const (
	unchecked = "The handler does not check the user's id"
	gateway   = "The gateway validates every id, ask @ops/oncall.md"
)

// handler opens a change with one new file and a finding on it.
func (r *rig) handler(name, title string) {
	path := "api/" + name + "/" + name + ".go"
	r.branch(name, harness.Files{path: fmt.Sprintf("package %s\n\nfunc Handle(id string) string {\n\treturn load(%[1]q, id)\n}\n", name)})
	r.says(harness.NewFinding("high", title, path, 4))
	r.gate(9)
}

func (r *rig) dismissedHandler(name, title, reason string) (id string) {
	r.handler(name, title)
	for _, listed := range r.report("--status", "open") {
		if strings.Contains(listed.Evidence[0].Path, name) {
			id = listed.ID
		}
	}
	r.triage(id, "false-positive", "--note", reason)
	return id
}

func (r *rig) wantNotInPrompt(text string) {
	r.Helper()
	if prompt := r.lastCall().Prompt; strings.Contains(prompt, text) {
		r.Fatalf("the prompt has %q:\n%s", text, prompt)
	}
}

func TestADismissalTeachesOnceItsChangeHasMergedAndUntilItIsRemoved(t *testing.T) {
	onBothBackEnds(t, shop(), func(r *rig) {
		id := r.dismissedHandler("orders", unchecked, gateway)
		want(r, "lessons on the branch itself", len(r.lessons()), 0)
		r.handler("carts", unchecked)
		r.wantNotInPrompt(gateway)

		r.squash("orders")
		r.handler("users", unchecked) // It blocks all the same.
		r.wantInPrompt("=== lessons ===", "\n> main...orders, api/orders/orders.go: "+unchecked+" -- "+gateway)
		r.cli.Run("show", "--transcript", r.report("--status", "open")[0].ID).WantExit(0).WantStdout("=== lessons ===", gateway)
		want(r, "the lessons", fmt.Sprint(r.lessons()), fmt.Sprint([]lesson{{id, "main...orders", gateway}}))
		r.cli.Run("rules", "lessons").WantExit(0).WantStdout(id, unchecked, gateway)

		r.cli.Run("rules", "forget", "fnd_none").WantExit(2).WantStderr("0 lessons")
		r.cli.Run("rules", "forget", id[:8]).WantExit(0).WantStdout(id)
		want(r, "lessons", len(r.lessons()), 0)
		want(r, "calls for the same question without the lesson", r.gate(9).Calls, 0)
		r.handler("taxes", unchecked)
		r.wantNotInPrompt(gateway)
		r.checkOut("main")
		r.wantReport(unchecked + ": false-positive")
	})
}

func TestAnAnswerThatNamesALessonsFindingEndsNothing(t *testing.T) {
	r := onFiles(t, shop())
	id := r.dismissedHandler("orders", unchecked, gateway)
	r.squash("orders")
	r.branch("pr", harness.Files{meanPath: mean})
	again := meanFinding("high")
	again.SameAs = id
	r.says(again)
	r.gate(9)
	r.wantInPrompt(gateway)
}

func TestWhatNeverReachedTheDefaultBranchTeachesNothing(t *testing.T) {
	for name, after := range map[string]func(*rig){
		"a branch that was emptied": func(r *rig) {
			r.repo.Git("reset", "-q", "--hard", "main")
			r.gate(0)
		},
		"the base of another change": func(r *rig) {
			r.repo.Git("switch", "-q", "-c", "stacked")
			r.repo.Commit("More", harness.Files{meanPath: mean})
			r.says()
			r.gate(0, "--since", "orders")
		},
		"a finding that was reopened": func(r *rig) {
			r.triage(r.report()[0].ID, "open", "--note", "It does not.")
			r.squash("orders")
		},
		"a branch whose name has merged before": func(r *rig) {
			r.triage(r.report()[0].ID, "wont-fix")
			r.squash("orders")
			r.stats()
			r.branch("orders", harness.Files{meanPath: mean})
			r.says(meanFinding("high"))
			r.gate(9)
			r.triage(r.idOf("n may be zero"), "false-positive", "--note", gateway)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := onFiles(t, shop())
			r.dismissedHandler("orders", unchecked, gateway)
			after(r)
			want(r, "lessons", len(r.lessons()), 0)
		})
	}
}

func TestABackportHasNotMergedBecauseItsLinesAreOnTheDefaultBranch(t *testing.T) {
	r := onFiles(t, shop())
	r.branch("release", perPage("10"))
	r.repo.Git("switch", "-q", "-c", "pr")
	r.repo.Commit("Backport", harness.Files{meanPath: mean})
	r.onMain(harness.Files{meanPath: mean})
	r.says(meanFinding("high"))
	r.gate(9, "--since", "release")
	want(r, "the figures", r.stats(), figures{Changes: 1, Open: 1})
}

func TestRepeatedDismissalsBecomeARuleThatGitApplies(t *testing.T) {
	for name, before := range map[string]string{"no file": "", "no final line end": "Be kind.", "Windows": "\ufeffBe kind.\r\n\r\nAnd brief.\r\n"} {
		t.Run(name, func(t *testing.T) {
			files := shop()
			files["ops/oncall.md"] = "Never imported."
			if before != "" {
				files["REVIEW.md"] = before
			}
			r := onFiles(t, files)
			first := r.dismissedHandler("orders", unchecked, gateway)
			r.squash("orders")
			r.cli.Run("rules", "suggest").WantExit(0).WantStderr("nothing to suggest")
			second := r.dismissedHandler("carts", "The user id is not checked", "It comes from our own token")
			r.squash("carts")
			r.dismissedHandler("taxes", "Rates are rounded twice", "The law says so")
			r.squash("taxes")

			patch := r.cli.Run("rules", "suggest").WantExit(0).WantStdout(first, second, "2 times under api/", "our own token").WantAbsent("rounded").Stdout
			want(r, "what suggest changed", r.repo.Git("status", "--porcelain"), "")
			folder := harness.TempDir(t)
			harness.WriteFiles(t, folder, harness.Files{"patch": patch})
			r.repo.Git("apply", filepath.Join(folder, "patch"))
			want(r, "the old rules are kept", strings.HasPrefix(r.repo.Read("REVIEW.md"), before), true)
			want(r, "a second suggestion", r.cli.Run("rules", "suggest").WantExit(0).Stdout, "")
			r.repo.Commit("Add the rule", nil)
			r.handler("users", unchecked)
			r.wantInPrompt("were dismissed 2 times")
			r.wantNotInPrompt("Never imported")
		})
	}
}
