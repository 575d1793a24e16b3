// Package eval_test runs eval through the real binary, on real git histories.
package eval_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawrun/clawrun/test/harness"
)

// output is what eval --json prints.
type output struct {
	Page           string
	Paid           struct{ Calls, Reused int }
	Configurations []figures
	Cases          []evalCase
}

type figures struct {
	Name, Reviewer                                   string
	Reviews, Unfinished, Comments                    int
	BugsCaught, BugsBlocked, OthersBlocked, Unstable share
	Cost                                             cost
	Plan                                             struct{ Calls, Answered, EstimatedTokens int }
}

type share struct {
	Count float64
	Of    int
}

type cost struct {
	Calls, InputTokens, SentBytes int
	CostUSD                       float64
}

type evalCase struct {
	ID, Commit, Base, Subject string
	FixedBy                   []string
	Fixes                     []struct{ Link string }
	Faults                    []place
	Caught, Blocked           bool
	Reviews                   []struct {
		Configuration, Unfinished string
		Caught, Blocked           bool
		Findings                  []struct {
			Title, Judgement        string
			Inline, Blocks, Catches bool
		}
	}
}

type place struct {
	Path               string
	StartLine, EndLine int
}

func run(cli *harness.CLI, exit int, args ...string) output {
	return harness.JSON[output](cli.Run(append([]string{"eval", "--json"}, args...)...).WantExit(exit))
}

func (o output) of(t *testing.T, commit string) evalCase {
	t.Helper()
	for _, c := range o.Cases {
		if c.Commit == commit {
			return c
		}
	}
	t.Fatalf("%s is no case", commit)
	return evalCase{}
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// source returns a file of 30 distinct lines, with some of them replaced.
func source(name string, replaced map[int]string) string {
	var out strings.Builder
	for number := 1; number <= 30; number++ {
		line, isReplaced := replaced[number]
		if !isReplaced {
			line = fmt.Sprintf("%s_%d = %d", name, number, number)
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

func file(name string, replaced map[int]string) harness.Files {
	return harness.Files{name + ".py": source(name, replaced)}
}

// shop is a history of six changes. The scripted model reports each line that says BUG.
type shop struct {
	*harness.Repo
	// caught has a bug that the model reports, and missed one that it does not, beside a lesser finding elsewhere.
	// blocked has a finding and no later fix.
	caught, missed, blocked, fixOfCaught, fixOfMissed, last string
}

func newShop(t *testing.T) shop {
	s := shop{Repo: harness.NewRepo(t, harness.Files{"cart.py": source("cart", nil), "tax.py": source("tax", nil), "mail.py": source("mail", nil)})}
	s.caught = s.Commit("Allow a discount", file("cart", map[int]string{10: "total = price * off  # BUG(high): charges the discount"}))
	lesser := "label = None  # BUG(medium): has no label"
	s.missed = s.Commit("Round the tax", file("tax", map[int]string{5: "tax = int(rate)", 25: lesser}))
	s.blocked = s.Commit("Send mail", file("mail", map[int]string{3: "send(everyone)  # BUG(high): mails everyone"}))
	s.fixOfCaught = s.Commit("Fix the HINDSIGHT total", file("cart", map[int]string{10: "total = price * (1 - off) + HINDSIGHT"}))
	s.fixOfMissed = s.Commit("Fix the HINDSIGHT rounding", file("tax", map[int]string{5: "tax = round(rate) + HINDSIGHT", 25: lesser}))
	s.last = s.Commit("Add rules", harness.Files{
		"AGENTS.md": "Look for HINDSIGHT.\n", "clawpatch.config.json": `{"rules": [{"guidance": "HINDSIGHT matters"}]}`, ".gitattributes": "cart.py linguist-generated\n",
	})
	return s
}

func setUp(t *testing.T) (shop, *harness.Model, *harness.CLI) {
	t.Parallel()
	s, model := newShop(t), harness.NewModel(t)
	return s, model, harness.NewCLI(t, s.Dir, model.Env()...)
}
