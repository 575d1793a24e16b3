package reading_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// crissCross leaves pr with a merge base for each side. It has merged them all and then taken the guard out again.
func crissCross(r *rig, sides ...files) {
	var names []string
	for i, side := range sides {
		names = append(names, fmt.Sprint("side", i))
		r.branch(names[i], "main", side)
	}
	for _, branch := range [][]string{{"-c", "pr", "main"}, {"main"}} {
		r.repo.Git(append([]string{"switch", "-q"}, branch...)...)
		for _, name := range names {
			r.repo.Git("merge", "-q", "--no-ff", "-X", "ours", "-m", "Merge into "+branch[0], name)
		}
	}
	r.repo.Git("switch", "-q", "pr")
	r.repo.Commit("Tidy", files{"admin.py": unguarded})
}

var (
	unguarded = "def delete_user():\n    remove()\n" + lines("admin", 10)
	guarded   = strings.Replace(unguarded, "    remove", "    require_admin()\n    remove", 1)
)

func TestWhatAMergeWouldUndoIsRead(t *testing.T) {
	guard, other := files{"admin.py": guarded}, files{"other.py": "merged_long_ago = 1\n"}
	for name, sides := range map[string][]files{
		"the guard first":   {guard, other},
		"the guard last":    {other, guard},
		"three bases":       {other, guard, {"third.py": "merged_long_ago = 3\n"}},
		"bases in one file": {guard, {"admin.py": unguarded + "more = 1\n"}},
		"bases in conflict": {guard, {"admin.py": strings.Replace(guarded, "require_admin", "log", 1)}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, files{"admin.py": unguarded})
			crissCross(r, sides...)
			ran := harness.TempDir(t) + "/ran"
			r.repo.Write(files{".git/info/attributes": "* merge=own\n"})
			r.repo.Git("config", "merge.own.driver", ": >"+ran)
			objects := r.repo.Git("count-objects")

			r.gate().WantExit(0)
			r.wantSent("-|     require_admin()")
			r.wantNotSent("merged_long_ago")
			if _, err := os.Stat(ran); err == nil || r.repo.Git("count-objects") != objects {
				t.Error("the review ran the checkout's merge driver, or wrote to its repository")
			}
		})
	}
}

func TestAShallowCloneThatReachesOnlyAnOlderAncestor(t *testing.T) {
	r := newRig(t, files{"a.py": "a = 1\n"})
	r.branch("old", "main", files{"old.py": "old = 1\n"})
	r.repo.Git("switch", "-q", "main")
	r.repo.Commit("Main's own", files{"main.py": bug})
	r.propose(files{"pr.py": "pr = 1\n"})
	r.repo.Git("switch", "-q", "main")
	for range 4 {
		r.repo.Commit("Later", nil)
	}
	r.repo.Git("merge", "-q", "-m", "Merge", "old")
	clone := r.repo.Clone()
	r.moveTo(clone)
	clone.Git("switch", "-q", "pr")
	clone.Git("fetch", "-q", "--depth=3", "origin", "main", "pr")

	r.gate().WantExit(2).WantStderr("shallow clone", "--unshallow")
	r.model.WantCount(0)
	clone.Git("fetch", "-q", "--unshallow")
	r.gate().WantExit(0)
}

func TestAShallowCloneThatReachesTheBaseIsEnough(t *testing.T) {
	r := newRig(t, files{"a.py": "a = 1\n"})
	r.repo.Commit("Main's own", files{"main.py": bug})
	r.propose(files{"pr.py": "pr = 1\n"})
	r.repo.Git("switch", "-q", "main")
	r.repo.Commit("Later", nil)
	r.moveTo(r.repo.Clone())
	r.repo.Git("switch", "-q", "pr")
	r.repo.Git("fetch", "-q", "--depth=2", "origin", "main", "pr")
	r.gate().WantExit(0)
	r.wantSent("pr = 1")
}

func TestALocalMainThatIsBehind(t *testing.T) {
	r := newRig(t, files{"a.py": "a = 1\n"})
	origin := r.repo
	r.moveTo(origin.Clone())
	origin.Commit("Main's own", files{"main.py": bug})
	r.repo.Git("fetch", "-q")
	r.branch("pr", "origin/main", files{"pr.py": "pr = 1\n"})
	r.gate().WantExit(0)
	r.wantSent("pr = 1")

	// Whoever stands on origin's main and names their own wants to read what has come in.
	r.repo.Git("switch", "-q", "--detach", "origin/main")
	r.gate().WantExit(9)
}

func TestManyRenamesArePaired(t *testing.T) {
	const count = 1100
	before, after := files{}, files{}
	for i := range count {
		content := lines(fmt.Sprint("value", i), 30)
		before[fmt.Sprintf("old/a%d.py", i)], after[fmt.Sprintf("new/b%d.py", i)] = content, content+"added = 1\n"
	}
	r := newRig(t, before)
	harness.Must(t, os.RemoveAll(r.repo.Path("old")))
	r.propose(after)
	r.gate().WantExit(0)
	r.wantSent("renamed from old/a0.py", "renamed from old/a1099.py")
	r.wantNotSent("-| value")
}

func TestTheBaseSaysWhichNewFilesAreGenerated(t *testing.T) {
	r := newRig(t, files{".gitattributes": "*.Designer.cs linguist-generated\n", "Moved.cs": lines("moved", 5)})
	r.repo.Git("mv", "Moved.cs", "Moved.Designer.cs")
	r.propose(files{
		"Add.Designer.cs": lines("designer", 5), "Add.cs": "class Add {}\n",
		"own/.gitattributes": "* linguist-generated\n", "own/Hidden.cs": "class Hidden {}\n",
	})
	r.gate("--json").WantExit(0).WantStdout("Add.Designer.cs", "linguist-generated in .gitattributes")
	r.wantSent("class Add", "class Hidden", "Moved.Designer.cs")
	r.wantNotSent("designer_0")
}

func TestImportedRulesAndInstructionsAreRead(t *testing.T) {
	const instructions = ".github/instructions/"
	r := newRig(t, files{
		"CLAUDE.md":     "@docs/style.md\n",
		"docs/style.md": "RULE-style. See @money.md, ask @alice, and not `@quoted.md`, @../.env or @../../outside.md.\n",
		"docs/money.md": "RULE-money @style.md\n", "docs/quoted.md": "RULE-quoted\n", ".env": "RULE-secret\n",
		instructions + "py.instructions.md":       "---\r\napplyTo: \"docs/**, **/*.{py,pyi}\"\r\n---\r\nRULE-python\r\n",
		instructions + "deep/any.instructions.md": "---\napplyTo: *\n---\nRULE-any\n",
		instructions + "list.instructions.md":     "---\napplyTo:\n  - 'web/**'\n  - 'src/**'\n---\nRULE-list\n",
		instructions + "flow.instructions.md":     "---\napplyTo: [web/**, src/**]\n---\nRULE-flow\n",
		instructions + "go.instructions.md":       "---\napplyTo: '**/*.go'\n---\nRULE-go\n",
		instructions + "agent.instructions.md":    "---\napplyTo: '**'\nexcludeAgent: \"code-review\"\n---\nRULE-agent\n",
	})
	r.propose(files{"src/a.py": "a = 1\n"})
	r.gate().WantExit(0)
	r.wantSent("RULE-style", "RULE-money", "RULE-python", "RULE-any", "RULE-list", "RULE-flow")
	r.wantNotSent("RULE-quoted", "RULE-secret", "RULE-go", "RULE-agent", "applyTo")
}
