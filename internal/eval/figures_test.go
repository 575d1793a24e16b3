package eval

import "testing"

func TestAShareHasWilsonsInterval(t *testing.T) {
	for _, c := range []struct {
		hits, of int
		want     string
	}{
		{0, 0, "no case"}, {0, 10, "0 of 10 (0-28%)"}, {10, 10, "10 of 10 (72-100%)"}, {5, 10, "5 of 10 (24-76%)"}, {81, 263, "81 of 263 (26-37%)"},
	} {
		var share Share
		for i := range c.of {
			if i < c.hits {
				share.add(1)
			} else {
				share.add(0)
			}
		}
		if share.String() != c.want {
			t.Errorf("got %s, want %s", share, c.want)
		}
	}
}
