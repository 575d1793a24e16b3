package eval

import "testing"

func TestWhatAMessageSaysOfAChange(t *testing.T) {
	const id, side = "1a2b3c4d5e6f7a8b9c0d1a2b3c4d5e6f7a8b9c0d", "fedcba9876543210fedcba9876543210fedcba98"
	squash := []commit{{id: id, message: "Allow a discount (#12)\n\nSee #11."}}
	merge := []commit{{id: id, parents: []string{"a", side}, message: "Merge pull request #12 from shop/d\n\nAllow a discount"}, {id: side, message: "Try"}}
	gitLab := []commit{{id: id, parents: []string{"a", side}, message: "Merge branch 'd' into 'main'\n\nAllow a discount\n\nSee merge request shop/shop!12"}}
	revert := []commit{{id: id, message: `Revert "Allow a discount"`}}
	for _, c := range []struct {
		change  []commit
		message string
		want    Link
	}{
		{squash, "Undo\n\nThis reverts commit " + id + ".", LinkReverts},
		{squash, `Revert "Allow a discount (#12)" (#15)`, LinkReverts},
		{squash, "Revert \"Allow a discount\"\n\nThis reverts commit 9999999.", ""},
		{merge, `Revert "Allow a discount"`, LinkReverts},
		{merge, "Undo\n\nReverts shop/shop#12", LinkReverts},
		{revert, "Reapply\n\nThis reverts commit " + id + ".", ""},
		{squash, "Keep cents\n\nFixes: 1A2B3C4D5E (\"Allow a discount\")", LinkNames},
		{merge, "Keep cents\n\nBroken by commit fedcba9.", LinkNames},
		{gitLab, "Keep cents\n\nA regression from !12.", LinkNames},
		{squash, "Fix the total\n\nIt was introduced in\nhttps://example.com/shop/shop/pull/12.", LinkNames},
		{squash, "Extend the discount\n\nIt was introduced in #12.", ""},
		{squash, "Fix a flaky test\n\nBroken by #12.", ""},
		{squash, "Fix the total\n\nIt is like #12.", ""},
		{squash, "Fix the total\n\nIntroduced in #123.", ""},
		{squash, "Fix the total\n\nIntroduced in #11.", ""},
		{squash, "Fix the total after 12 hours", ""},
		{squash, "Fix the total\n\nFixes: 1a2b3c", ""},
	} {
		if got := namesOf(c.change).linkFrom(commit{message: c.message}, true); got != c.want {
			t.Errorf("%q of %q: got %q, want %q", c.message, c.change[0].subject(), got, c.want)
		}
	}
}

func TestWhichCommitsSayThatTheyFix(t *testing.T) {
	for message, want := range map[string]bool{
		"fix(cart): round down": true, "Bugfix: totals": true, "cart: avoid a crash": true, "Keep cents\n\nThis was a regression.": true,
		"Add a prefix": false, "Add fixtures": false, "Fix a typo": false, "fix(docs): a link": false, "fix lint": false,
		"feat: report wrong totals": false, "Add discounts\n\n* fix review remarks": false,
	} {
		if got := (commit{message: message}).isFix(); got != want {
			t.Errorf("%q: got %v", message, got)
		}
	}
}
