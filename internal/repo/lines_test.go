package repo_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/repo"
)

func TestLinesAreFollowedThroughEdits(t *testing.T) {
	for now, want := range map[string][]int{
		"a b c d":       {1, 2, 3, 4},
		"x y a b z c d": {3, 4, 6, 7},
		"a d":           {1, 2, 2, 2},
		"x a B C c2 d":  {2, 3, 4, 6},
	} {
		hunks := repo.HunksBetween(strings.Fields("a b c d"), strings.Fields(now))
		var got []int
		for line := 1; line <= 4; line++ {
			got = append(got, repo.FollowLine(hunks, line))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", now, got, want)
		}
	}
}
