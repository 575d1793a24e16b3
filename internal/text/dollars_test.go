package text

import "testing"

func TestSmallAmountsKeepTheirDigits(t *testing.T) {
	for usd, want := range map[float64]string{0: "$0.00", 0.004: "$0.004", 0.0000123: "$0.000012", 0.05: "$0.05", 0.0149: "$0.015", 0.5: "$0.50", 12.345678: "$12.35"} {
		if got := Dollars(usd); got != want {
			t.Errorf("%v: got %s, want %s", usd, got, want)
		}
	}
}
