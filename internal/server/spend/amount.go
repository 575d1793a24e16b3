// Package spend records what each repository's reviews cost, and holds them to its budget.
//
// A call is charged at its estimate before it starts, and corrected when it ends. Both are single
// writes to the store that all replicas share, so a call that a kill cuts off stays charged, and
// the budget is passed only by what the calls in flight cost beyond their estimates.
package spend

import (
	"fmt"
	"math"

	"github.com/clawrun/clawrun/internal/text"
)

// Amount is tokens and US dollars. In a limit, zero means none.
type Amount struct {
	Tokens int     `json:"tokens"`
	USD    float64 `json:"usd"`
}

// Budget is the limits of one repository. Days and months are those of UTC.
type Budget struct {
	Run   Amount `json:"run"`
	Day   Amount `json:"day"`
	Month Amount `json:"month"`
	// DefaultRunTokens stands in for Run.Tokens if that is zero.
	DefaultRunTokens int `json:"-"`
}

// plus rounds to a billionth of a dollar, so that a charge and its refund cancel out.
func (a Amount) plus(b Amount) Amount {
	return Amount{Tokens: max(0, a.Tokens+b.Tokens), USD: max(0, math.Round((a.USD+b.USD)*1e9)/1e9)}
}

// holds reports whether a limit has room for more.
func (a Amount) holds(spent, more Amount) bool {
	after := spent.plus(more)
	return (a.Tokens == 0 || after.Tokens <= a.Tokens) && (a.USD == 0 || spent.USD < a.USD && after.USD <= a.USD)
}

// lack says how a limit falls short of a call.
func (a Amount) lack(spent, call Amount) string {
	if (Amount{Tokens: a.Tokens}).holds(spent, call) {
		return fmt.Sprintf("%s of %s is used, and the next call needs about %s", text.Dollars(spent.USD), text.Dollars(a.USD), text.Dollars(call.USD))
	}
	return fmt.Sprintf("%d of %d tokens are used, and the next call needs about %d", spent.Tokens, a.Tokens, call.Tokens)
}
