package repo_test

import (
	"fmt"
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/test/harness"
)

func TestASmallAndALargeTreeAreSearchedAlike(t *testing.T) {
	tree := files{
		"a.js":     "total(x)\nsubtotal\ntotal_2 totals\n\tx.total\r\n$el = a$el\nmy-file.js\ngröße; größer\ntotal",
		"b/c.js":   "über total\n",
		"b/c.json": "total\n",
		"js":       "total\n",
	}
	for _, padding := range []int{0, repo.LargeTreeFiles} {
		for i := range padding {
			tree[fmt.Sprint("pad/", i)] = ""
		}
		snap := snapshot(t, open(t, harness.NewRepo(t, tree).Dir), repo.SnapshotOptions{Committed: true})
		var got []string
		harness.Must(t, snap.SearchWords(t.Context(), []string{"total", "$el", "my-file", "größe"}, []string{"js"}, func(path, line string) {
			got = append(got, path+":"+line)
		}))
		want(t, fmt.Sprint("lines with ", padding, " more files"), got, []string{
			"a.js:total(x)", "a.js:\tx.total", "a.js:$el = a$el", "a.js:my-file.js", "a.js:größe; größer", "a.js:total", "b/c.js:über total",
		})
	}
}
