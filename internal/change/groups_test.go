package change_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/clawrun/clawrun/internal/change"
)

// module is a file of about 2 kB that shares its local names and a helper with every other.
func module(i int) (path, content string) {
	return fmt.Sprintf("area%d/mod%d.py", i%5, i), fmt.Sprintf("def work_%d(order):\n", i) + numbered("    total_price = round_cents(order.line_%d)", 45)
}

func largeChange(t *testing.T) (*branch, divided) {
	b := newBranch(t, files{"money.py": "def round_cents(x):\n    return x\n"})
	b.budget = 20_000
	added := files{}
	for i := range 40 {
		path, content := module(i)
		added[path] = content
	}
	return b, b.push(added)
}

// asked returns the groups of after whose question is not one of before.
func asked(before, after divided) []*change.Group {
	return slices.DeleteFunc(slices.Clone(after.Groups), func(g *change.Group) bool {
		return slices.ContainsFunc(before.Groups, func(old *change.Group) bool { return old.Code() == g.Code() })
	})
}

func TestALaterPushAsksOnlyItsOwnGroup(t *testing.T) {
	b, before := largeChange(t)
	if len(before.Groups) < 5 {
		t.Fatalf("got %d groups", len(before.Groups))
	}
	for _, i := range []int{0, 7, 23, 40, 41} {
		path, content := module(i)
		after := b.push(files{path: "# A new first line.\n" + content + "    return round_cents(total_price)\n"})
		again := asked(before, after)
		// A group that outgrows the budget divides. Then its files, and no others, are asked again.
		var paths []string
		for _, g := range again {
			paths = append(paths, g.Paths()...)
		}
		others := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return p == path })
		inOneGroup := slices.ContainsFunc(before.Groups, func(g *change.Group) bool {
			return !slices.ContainsFunc(others, func(p string) bool { return !slices.Contains(g.Paths(), p) })
		})
		if !slices.Contains(paths, path) || !inOneGroup {
			t.Errorf("a push to %s asks about %q", path, paths)
		}
		before = after
	}
}

func TestARebaseThatChangesNothingShownAsksNothing(t *testing.T) {
	b, before := largeChange(t)
	b.Git("checkout", "--quiet", "-b", "trunk", b.base)
	b.base = b.Commit("Other work", files{"area1/other.py": "def other(order):\n    total = order.size\n", "README.md": "round_cents\n"})
	b.Git("rebase", "--quiet", "trunk", "main")
	b.Git("commit", "--quiet", "--amend", "--message", "Other words")
	if again := asked(before, b.split()); len(again) > 0 {
		t.Errorf("%d groups are asked again, first:\n%s", len(again), again[0].Code())
	}
}

func TestFilesThatShareNamesStayTogether(t *testing.T) {
	b, _ := largeChange(t)
	result := b.push(files{
		"x/amount.py": "class Amount:\n    def to_cents(self):\n        return 1\n",
		"y/pay.py":    "charge(Amount().to_cents())\n", "z/refund.py": "credit(Amount().to_cents())\n",
	})
	for _, g := range result.Groups {
		if slices.Contains(g.Paths(), "x/amount.py") {
			wantIn(t, g.Code(), "1+| charge(", "1+| credit(")
			wantIn(t, strings.Join(g.OtherFiles(), "\n"), ".py (added)")
		}
	}
}

func TestAnotherGroupsCodeIsQuotedWithoutNumbers(t *testing.T) {
	b := newBranch(t, nil)
	b.budget = 12_000
	callee := "def tax_rate():\n    return None\n\n" + numbered("filler_%d = 'a value that fills the group'", 100)
	before := b.push(files{"tax.py": callee, "pay.py": "pay(tax_rate())\n" + numbered("other_%d = 'a value that fills the group'", 100)})
	if len(before.Groups) != 2 {
		t.Fatalf("got %d groups", len(before.Groups))
	}
	wantIn(t, before.Groups[0].Code(), "=== context: tax.py ===\n> def tax_rate():\n>     return None\n")
	if again := asked(before, b.push(files{"tax.py": "import os\n\n" + callee})); len(again) != 1 {
		t.Errorf("moving the quoted lines asks %d groups", len(again))
	}
	if again := asked(before, b.push(files{"tax.py": strings.Replace(callee, "None", "0", 1)})); len(again) != 2 {
		t.Errorf("changing the quoted lines asks %d groups", len(again))
	}
}

// marks returns the added and the removed text of each file, in the order of the groups.
func marks(groups []*change.Group) map[string]string {
	found := map[string]string{}
	for _, g := range groups {
		path := ""
		for line := range strings.SplitSeq(g.Code(), "\n") {
			prefix, text, _ := strings.Cut(line, "| ")
			if name, ok := strings.CutPrefix(line, "=== file: "); ok {
				path, _, _ = strings.Cut(name, " ===")
			} else if path != "" && text != "" && (prefix == "-" || strings.HasSuffix(prefix, "+")) {
				found[path+prefix[len(prefix)-1:]] += text
			}
		}
	}
	return found
}

func TestEveryChangedLineIsInExactlyOneGroupHoweverOftenTheyAreHalved(t *testing.T) {
	b := newBranch(t, nil)
	line := rapid.SampledFrom([]string{"", "def first_one():", "    return second_one()", "}", "class Thing {", "x = 'é'", strings.Repeat("é", 900), "/*", "`"})
	round := 0
	rapid.Check(t, func(rt *rapid.T) {
		const rounds = 12 // Each runs git a dozen times.
		if round++; round > rounds {
			return
		}
		b.base, b.budget = b.Head(), rapid.IntRange(4200, 12_000).Draw(rt, "budget")
		changed := files{}
		for _, path := range []string{"a.py", "b/b.js", "b/c.go", "d.txt"} {
			changed[path] = strings.Join(rapid.SliceOfN(line, 1, 60).Draw(rt, path), "\n") + "\n"
		}
		groups := b.push(changed).Groups
		want := map[string]string{}
		for path := range changed {
			for text := range strings.SplitSeq(b.Git("diff", "--unified=0", b.base, "HEAD", "--", path), "\n") {
				if len(text) > 1 && strings.Contains("+-", text[:1]) && !strings.HasPrefix(text, "+++") && !strings.HasPrefix(text, "---") {
					want[path+text[:1]] += text[1:]
				}
			}
		}
		inOrder := func(text string) string { return string(slices.Sorted(slices.Values([]rune(text)))) }
		for range 3 {
			if got := marks(groups); !maps.EqualFunc(got, want, func(a, b string) bool { return inOrder(a) == inOrder(b) }) {
				t.Fatalf("the groups mark\n%q\nand git\n%q", got, want)
			}
			groups = halveAll(t, groups)
		}
	})
}

func halveAll(t *testing.T, groups []*change.Group) []*change.Group {
	var smaller []*change.Group
	for _, g := range groups {
		halves := g.Halves()
		ok := halves != nil
		if !ok {
			halves = []*change.Group{g}
		}
		counts := map[string]int{}
		for _, half := range halves {
			for path, count := range half.ChangedLines() {
				counts[path] += count
			}
			if ok && half.Code() == g.Code() {
				t.Errorf("a half is its whole:\n%s", g.Code())
			}
		}
		if !maps.Equal(counts, g.ChangedLines()) {
			t.Errorf("the halves answer for %v, and their whole for %v", counts, g.ChangedLines())
		}
		smaller = append(smaller, halves...)
	}
	return smaller
}

func TestHalvingOneLineTakesAwayContextAndEnds(t *testing.T) {
	before := "def main():\n" + numbered("    a_step_with_a_long_name_%d()", 100)
	groups := newBranch(t, files{"a.py": before}).push(files{"a.py": before + "    last()\n"}).Groups
	for size, ok := len(groups[0].Code()), true; ok; {
		wantIn(t, groups[0].Code(), "102+|     last()")
		groups = groups[0].Halves()
		if ok = groups != nil; ok {
			if len(groups) != 1 || len(groups[0].Code()) >= size {
				t.Fatalf("got %d groups, the first of %d bytes after %d", len(groups), len(groups[0].Code()), size)
			}
			size = len(groups[0].Code())
		}
	}
}
