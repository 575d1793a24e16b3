package eval_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

func label(t *testing.T, dir string, args ...string) output {
	return run(harness.NewCLI(t, dir), 0, append(args, "--dry-run")...)
}

func TestWhatCountsAsAFix(t *testing.T) {
	t.Parallel()
	const written = "total = price * off"
	// The case writes lines 10 and 20, and moves line 2 to line 28.
	with := func(more map[int]string) harness.Files {
		lines := map[int]string{2: "", 10: written, 20: "# The total is in cents.", 28: "cart_2 = 2"}
		for number, line := range more {
			lines[number] = line
		}
		return file("cart", lines)
	}
	mended := with(map[int]string{10: "total = price - off"})
	var many strings.Builder
	for i := range 60 {
		fmt.Fprintf(&many, "more_%d = 1\n", i)
	}
	for _, c := range []struct {
		name string
		// before, unless nil, is a commit between the case and the later one. In message, ID stands for the case.
		before  harness.Files
		message string
		files   harness.Files
		link    string
		fault   place
	}{
		{"its line", nil, "Fix the total", mended, "rewrites", place{"cart.py", 10, 10}},
		{"its line, since shifted and indented", with(map[int]string{1: "a = 1\nb = 2\nc = 3", 10: "  " + written}), "Fix the total",
			with(map[int]string{1: "a = 1\nb = 2\nc = 3", 10: "  total = 0"}), "rewrites", place{"cart.py", 10, 10}},
		{"a guard before its line", nil, "Fix a crash", with(map[int]string{10: "check(off)\n" + written}), "rewrites", place{"cart.py", 9, 10}},
		{"named, and mended elsewhere", nil, "Skip empty carts\n\nFixes: ID", with(map[int]string{15: "skip()"}), "names", place{"cart.py", 15, 15}},
		{"reverted", nil, "Take it back\n\nThis reverts commit ID.", file("cart", nil), "reverts", place{"cart.py", 10, 10}},
		{name: "no fix", message: "Rename the total", files: mended},
		{name: "another's line", message: "Fix the total", files: with(map[int]string{15: "other()"})},
		{name: "its line, since rewritten", before: mended, message: "Fix the total", files: with(map[int]string{10: "total = 0"})},
		{name: "a line that it moved", message: "Fix the count", files: with(map[int]string{28: "cart_2 = 3"})},
		{name: "its comment", message: "Fix the unit", files: with(map[int]string{20: "# The total is in euros."})},
		{name: "its indentation", message: "Fix the block", files: with(map[int]string{10: "  " + written})},
		{name: "its test", message: "Fix the total", files: harness.Files{"test_cart.py": "assert total == 2\n"}},
		{name: "a field beside its line", message: "Fix the mail", files: with(map[int]string{10: written + "\nmail = 1", 15: "send(mail)"})},
		{name: "another is named", message: "Fix the total\n\nFixes: 1234abc", files: mended},
		{name: "a rewrite", message: "Fix everything", files: with(map[int]string{10: many.String()})},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			repo, files := harness.NewRepo(t, file("cart", nil)), with(nil)
			files["test_cart.py"] = "assert total == 1\n"
			commit := repo.Commit("Allow a discount", files)
			if c.before != nil {
				repo.Commit("Go on", c.before)
			}
			later := repo.Commit(strings.ReplaceAll(c.message, "ID", commit), c.files)
			got := label(t, repo.Dir, "--commit", commit).Cases[0]
			if c.link == "" {
				want(t, "fixes", got.FixedBy, []string{})
				return
			}
			want(t, "fixes", got.FixedBy, []string{later})
			if len(got.Fixes) == 1 && (got.Fixes[0].Link != c.link || !slices.Contains(got.Faults, c.fault)) {
				t.Errorf("the link is %s at %v", got.Fixes[0].Link, got.Faults)
			}
		})
	}
}

func TestMergesSquashesAndPlainCommitsAreEachOneChange(t *testing.T) {
	t.Parallel()
	repo, model := harness.NewRepo(t, harness.Files{"cart.py": source("cart", nil), "tax.py": source("tax", nil)}), harness.NewModel(t)
	merge := func(branch, message string) string {
		repo.Git("switch", "--quiet", "main")
		repo.Git("merge", "--quiet", "--no-ff", "--message", message, branch)
		return repo.Head()
	}
	repo.Git("switch", "--quiet", "--create", "discount")
	repo.Commit("Start on discounts", file("cart", map[int]string{10: "total = slip"}))
	repo.Commit("Fix my slip", file("cart", map[int]string{10: "total = off  # BUG(high): charges the discount"}))
	repo.Git("switch", "--quiet", "main")
	squash := repo.Commit("Round the tax (#6)", file("tax", map[int]string{5: "tax = int(rate)"}))
	merged := merge("discount", "Merge pull request #7 from shop/discount\n\nAllow a discount")
	repo.Git("commit", "--quiet", "--allow-empty", "--message", "Start CI again")
	repo.Git("switch", "--quiet", "--create", "mend")
	fix := repo.Commit("Fix the total", file("cart", map[int]string{10: "total = price - off"}))
	mergedFix := merge("mend", "Merge branch 'mend'")
	plain := repo.Commit("Keep cents\n\nThis is a regression from #6.", harness.Files{"cents.py": "cents = 1\n"})
	clone := repo.Clone()
	clone.Git("switch", "--quiet", "--create", "work")
	clone.Commit("Unmerged work", harness.Files{"work.py": "work = 1\n"})

	out := run(harness.NewCLI(t, clone.Dir, model.Env()...), 0)
	var got []evalCase
	for _, c := range out.Cases {
		got = append(got, evalCase{Commit: c.Commit, Subject: c.Subject, FixedBy: c.FixedBy, Caught: c.Caught})
	}
	want(t, "cases", got, []evalCase{
		{Commit: plain, Subject: "Keep cents", FixedBy: []string{}},
		{Commit: mergedFix, Subject: "Merge branch 'mend'", FixedBy: []string{}},
		{Commit: merged, Subject: "Allow a discount", FixedBy: []string{fix}, Caught: true},
		{Commit: squash, Subject: "Round the tax (#6)", FixedBy: []string{plain}},
	})
	want(t, "the merge's base", out.of(t, merged).Base, squash)
}

func TestAShallowCloneAndAFolderGiveWhatTheyHave(t *testing.T) {
	s, _, cli := setUp(t)
	shallow := filepath.Join(harness.TempDir(t), "shallow")
	s.Git("clone", "--quiet", "--depth", "3", "file://"+s.Dir, shallow)
	result := cli.WithDir(shallow).Run("eval", "--json").WantExit(0).WantStderr("only 2 of the last 20", "--unshallow")
	want(t, "reviews", harness.JSON[output](result).Configurations[0].Reviews, 2)

	inside := s.Commit("Add a service", file("service/pay", map[int]string{4: "pay(twice)  # BUG(high): pays twice"}))
	s.Commit("Go on outside", harness.Files{"other.py": "other = 1\n"})
	s.Commit("Fix the payment", file("service/pay", map[int]string{4: "pay(once)"}))
	out := run(cli, 0, "--root", "service")
	want(t, "cases", len(out.Cases), 2)
	want(t, "faults", out.of(t, inside).Faults, []place{{"pay.py", 4, 4}})
	want(t, "caught", out.of(t, inside).Caught, true)
}

func TestAListOfCasesGivesItsOwnLabels(t *testing.T) {
	s, _, cli := setUp(t)
	list := fmt.Sprintf(`[
		{"id": "theirs", "repo": "other/project", "commit": "%040d"},
		{"id": "mail", "repo": "our/shop", "commit": %q, "bug": "It mails everyone.", "fault": {"path": "mail.py", "line": 4}, "reach": "diff"},
		{"id": "tax", "commit": %q, "fix": %q},
		{"id": "both", "commit": %[3]q, "base": "%[5]s^"},
	]`, 1, s.blocked, s.missed, s.fixOfCaught, s.caught)
	result := cli.WithStdin(list).Run("eval", "--cases", "-", "--json").WantExit(0).WantStderr("1 case(s) are left out")
	var got []evalCase
	for _, c := range harness.JSON[output](result).Cases {
		got = append(got, evalCase{ID: c.ID, FixedBy: c.FixedBy, Caught: c.Caught})
	}
	want(t, "cases", got, []evalCase{
		{ID: "mail", FixedBy: []string{}, Caught: true},
		{ID: "tax", FixedBy: []string{s.fixOfCaught}},
		{ID: "both", FixedBy: []string{s.fixOfCaught, s.fixOfMissed}, Caught: true},
	})
}
