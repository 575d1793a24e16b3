package anchor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// places says where each known finding holds, or "gone".
func places(files tree, known []state.Finding) string {
	index := anchor.NewIndex(files, known)
	var all []string
	for _, finding := range known {
		if place, ok := index.Locate(finding); ok {
			all = append(all, fmt.Sprintf("%s:%d", place.Path, place.Start))
		} else {
			all = append(all, "gone")
		}
	}
	return strings.Join(all, " ")
}

func TestLocateFollowsTheCode(t *testing.T) {
	known := triaged(tree{"cart.go": cart}, skips("cart.go", 6))
	fixed := edit(cart, "i := 1", "i := 0")
	for name, test := range map[string]struct {
		files tree
		want  string
	}{
		"unchanged":            {tree{"cart.go": cart}, "cart.go:6"},
		"shifted":              {tree{"cart.go": "// One.\n\n" + cart}, "cart.go:8"},
		"reformatted":          {tree{"cart.go": strings.NewReplacer("\t", "  ", "\n", "\r\n").Replace(cart)}, "cart.go:6"},
		"function renamed":     {tree{"cart.go": strings.ReplaceAll(cart, "Total", "Sum")}, "cart.go:6"},
		"file renamed":         {tree{"basket.go": cart}, "basket.go:6"},
		"renamed and edited":   {tree{"b/basket.go": edit(edit(cart, loop, "\t// Add.\n"+loop), "cart", "b")}, "b/basket.go:7"},
		"function moved":       {tree{"cart.go": "package cart\n", "sum.go": "package cart\n\nvar x = 1\n" + twin("Total")}, "sum.go:8"},
		"copied above":         {tree{"cart.go": twin("Other") + cart}, "cart.go:15"},
		"copied to a new file": {tree{"a.go": cart, "cart.go": "\n" + cart}, "cart.go:7"},
		"moved and copied":     {tree{"x/cart.go": cart, "x/copy.go": cart}, "x/cart.go:6"},
		"two equal heirs":      {tree{"a.go": cart, "b.go": cart}, "gone"},
		"fixed":                {tree{"cart.go": fixed}, "gone"},
		"fixed, twin remains":  {tree{"cart.go": fixed, "other.go": twin("Other")}, "gone"},
		"another branch":       {tree{"other.go": twin("Other")}, "gone"},
		"file deleted":         {tree{}, "gone"},
	} {
		if got := places(test.files, known); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestLocateTellsCopiesApart(t *testing.T) {
	const repeated = "func f() {\n\ta()\n\tfree(p)\n\tb()\n\tfree(p)\n\tc()\n}\n"
	for name, test := range map[string]struct {
		before, after tree
		cited         []answer.Finding
		want          string
	}{
		"functions swapped": {
			tree{"a": twin("A") + twin("B")}, tree{"a": twin("B") + twin("A")},
			[]answer.Finding{skips("a", 5), skips("a", 14)}, "a:14 a:5",
		},
		"parameter added": {
			tree{"a": twin("A") + twin("B")}, tree{"a": edit(twin("A"), "(prices", "(tax int, prices") + twin("B")},
			[]answer.Finding{skips("a", 5)}, "a:5",
		},
		"cited function replaced": {
			tree{"a": twin("A") + twin("B")}, tree{"a": twin("B") + twin("C")}, []answer.Finding{skips("a", 5)}, "gone",
		},
		"cited line deleted, other stays": {
			tree{"a": repeated}, tree{"a": edit(repeated, "\tfree(p)\n", "")}, []answer.Finding{skips("a", 3)}, "gone",
		},
		"other line deleted": {
			tree{"a": repeated}, tree{"a": edit(repeated, "\tfree(p)\n", "")}, []answer.Finding{skips("a", 5)}, "a:4",
		},
		"adjacent copies shifted": {
			tree{"a": "x()\nx()\n"}, tree{"a": "\nx()\nx()\n"}, []answer.Finding{skips("a", 1), skips("a", 2)}, "a:2 a:3",
		},
		"one of two equal files deleted": {
			tree{"a": cart, "b": cart}, tree{"b": cart}, []answer.Finding{skips("a", 6), skips("b", 6)}, "gone b:6",
		},
		"folder of equal files renamed": {
			tree{"x/a": cart, "x/b": cart}, tree{"y/a": cart, "y/b": cart},
			[]answer.Finding{skips("x/a", 6), skips("x/b", 6)}, "y/a:6 y/b:6",
		},
		"two problems on a line, renamed": {
			tree{"a": cart}, tree{"b": cart}, []answer.Finding{skips("a", 6), bug("Total skips a price check", "a", 6, 6)}, "b:6 b:6",
		},
		"removed line put back": {
			tree{"a": edit(cart, "\tsum := 0\n", "")}, tree{"a": cart}, []answer.Finding{bug("Sum is undefined", "a", 4, 5)}, "gone",
		},
	} {
		if got := places(test.after, triaged(test.before, test.cited...)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestLocateWithoutAnAnchor(t *testing.T) {
	legacy := []state.Finding{{ID: "fnd_sig-feat-library_1", Evidence: skips("cart.go", 6).Evidence}}
	if got := places(tree{"cart.go": "rewritten\n"}, legacy) + " " + places(tree{"b.go": cart}, legacy); got != "cart.go:6 gone" {
		t.Errorf("clawpatch's finding with and without its file: %s", got)
	}
	legacy[0].Evidence[0].Quote = loop
	if got := places(tree{"cart.go": "\n\n" + cart}, legacy); got != "cart.go:8" {
		t.Errorf("clawpatch's finding with a quote: %s", got)
	}
	deleted := triaged(tree{}, skips("cart.go", 0))
	if got := places(tree{"cart.go": cart}, deleted) + " " + places(tree{}, deleted); got != "gone gone" {
		t.Errorf("a finding about a deleted file: %s", got)
	}
}

func TestDamagedAnchorsDoNotHold(t *testing.T) {
	for _, damaged := range []state.Anchor{{}, {Lines: -1, First: "zz"}, {Lines: 1 << 62, Before: "..", Copies: -3}} {
		known := []state.Finding{{ID: "x", Evidence: skips("a", 6).Evidence, Anchor: &damaged}}
		if got := places(tree{"a": cart}, known); got != "gone" {
			t.Errorf("%+v holds at %s", damaged, got)
		}
	}
}

func TestCurrent(t *testing.T) {
	stored := triaged(tree{"cart.go": cart}, skips("cart.go", 6))[0]
	stored.Evidence = slices.Concat(stored.Evidence, skips("cart.go", 9).Evidence, skips("main.go", 2).Evidence)

	moved := anchor.Current(stored, anchor.Place{Path: "b.go", Start: 8, End: 8, File: "never reviewed"})
	want := slices.Concat(skips("b.go", 8).Evidence, skips("b.go", 11).Evidence, skips("main.go", 2).Evidence)
	if !slices.Equal(moved.Evidence, want) {
		t.Errorf("on other content: %+v", moved)
	}
	if stored.Evidence[0].Path != "cart.go" || stored.Anchor.File != text.Digest([]byte(cart)) {
		t.Error("Current changed its argument")
	}
}

// The lines come from a small set, so most have copies.
func TestFindingsFollowInsertionsAndRenames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"func a() {", "func b() {", "\tx()", "\ty()", "\t\tz()", "}"}), 1, 40).Draw(t, "lines")
		start := rapid.IntRange(1, len(lines)).Draw(t, "start")
		end := min(len(lines), start+rapid.IntRange(0, 3).Draw(t, "more"))
		content := "package p\n" + strings.Join(lines, "\n")
		known := triaged(tree{"a": content}, bug("First wording", "a", start+1, end+1))

		shift := rapid.IntRange(0, 5).Draw(t, "shift")
		path := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "path")
		after := tree{path: strings.Repeat("// Added.\n", shift) + content}
		if got, want := places(after, known), fmt.Sprintf("%s:%d", path, start+1+shift); got != want {
			t.Fatalf("found at %s, want %s", got, want)
		}
		if again := identify(after, known, bug("Put differently", path, start+1+shift, end+1+shift)); again[0].ID != known[0].ID {
			t.Fatal("the id changed")
		}
	})
}

// countingTree counts how often content is read. Digests are free, as in a snapshot.
type countingTree struct {
	tree
	digests map[string]string
	reads   int
}

func newCountingTree(files tree) *countingTree {
	counting := &countingTree{tree: files, digests: map[string]string{}}
	for path, content := range files {
		counting.digests[path] = text.Digest([]byte(content))
	}
	return counting
}

func (c *countingTree) Digest(path string) (string, error) { return c.digests[path], nil }

func (c *countingTree) Read(path string) ([]byte, error) {
	c.reads++
	return c.tree.Read(path)
}

// generated returns files of 100 lines with five findings each, and the same files edited three ways.
func generated(count int) (known []state.Finding, versions map[string]tree) {
	versions = map[string]tree{"unchanged": {}, "shifted": {}, "renamed": {}, "deleted": {}}
	var findings []answer.Finding
	for i := range count {
		path := fmt.Sprintf("p%d/f.go", i)
		var content strings.Builder
		for f := range 5 {
			fmt.Fprintf(&content, "func F%d_%d() {\n\tbug()\n%s}\n", i, f, strings.Repeat("\tstep(one, two, three)\n", 17))
			findings = append(findings, skips(path, 20*f+2))
		}
		versions["unchanged"][path], versions["shifted"][path] = content.String(), "\n"+content.String()
		versions["renamed"]["new/"+path] = "\n" + content.String()
		versions["deleted"][path] = strings.ReplaceAll(content.String(), "bug", "fine")
	}
	return triaged(versions["unchanged"], findings...), versions
}

func locateAll(files anchor.Tree, known []state.Finding) (held int) {
	index := anchor.NewIndex(files, known)
	for _, finding := range known {
		if _, ok := index.Locate(finding); ok {
			held++
		}
	}
	return held
}

func TestLocateReadsEachFileAtMostTwice(t *testing.T) {
	const count = 100
	known, versions := generated(count)
	for name, want := range map[string]struct{ held, reads int }{
		"unchanged": {5 * count, 0}, "shifted": {5 * count, count}, "renamed": {5 * count, 2 * count}, "deleted": {0, 2 * count},
	} {
		files := newCountingTree(versions[name])
		if held := locateAll(files, known); held != want.held || files.reads != want.reads {
			t.Errorf("%s: %d hold after %d reads, want %+v", name, held, files.reads, want)
		}
	}
}

func BenchmarkLocate(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		known, versions := generated(count)
		for _, name := range []string{"unchanged", "shifted", "renamed", "deleted"} {
			files := newCountingTree(versions[name])
			b.Run(fmt.Sprintf("%d findings/%s", len(known), name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					locateAll(files, known)
				}
			})
		}
	}
}
