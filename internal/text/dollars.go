package text

import (
	"math"
	"strconv"
	"strings"
)

// Dollars writes a sum in cents, or with two significant digits if it is small.
func Dollars(usd float64) string {
	decimals := 2
	if usd > 0 && usd < 0.1 {
		decimals = 1 - int(math.Floor(math.Log10(usd)))
	}
	amount := strconv.FormatFloat(usd, 'f', decimals, 64)
	for ; decimals > 2 && strings.HasSuffix(amount, "0"); decimals-- {
		amount = amount[:len(amount)-1]
	}
	return "$" + amount
}
