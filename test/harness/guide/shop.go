package guide

import (
	"strings"

	"github.com/clawrun/clawrun/test/harness"
)

// ReviewShop is the scripted model of the guides. It knows the repository that example/make-shop makes.
func ReviewShop(call harness.Call) harness.Reply {
	reply := harness.DefaultReply(call)
	if !call.IsVerification() {
		found, earlier := []harness.Finding{}, []harness.Statement{}
		for _, line := range call.Lines() {
			if id := call.ID(chargesTheDiscount(line).Title); id != "" && strings.Contains(line.Text, "(100 - percent_off)") {
				earlier = append(earlier, harness.Say(id, "fixed", line.Path, line.Number))
			}
			if strings.Contains(line.Text, "* percent_off //") {
				found = append(found, chargesTheDiscount(line))
			}
			if strings.Contains(line.Text, "percent_off=0") && strings.Contains(call.Prompt, "Check every percentage") {
				found = append(found, lacksACheck(line))
			}
		}
		reply = harness.JSONReply(struct {
			Findings []harness.Finding   `json:"findings"`
			Earlier  []harness.Statement `json:"earlier"`
			Summary  string              `json:"summary"`
		}{found, earlier, "total takes a discount in percent. Its one caller does not pass one yet."})
	}
	reply.InputTokens = len(call.Prompt) / 4
	return reply
}

func chargesTheDiscount(line harness.Line) harness.Finding {
	finding := harness.NewFinding("high", "Every order is charged nothing", line.Path, line.Number)
	finding.Reasoning = "total returns the discount, not the rest. check_out gives no discount, so it charges 0."
	finding.Recommendation = "Multiply by 100 - percent_off."
	finding.Replacement = new("    return sum(prices) * (100 - percent_off) // 100")
	return finding
}

func lacksACheck(line harness.Line) harness.Finding {
	finding := harness.NewFinding("medium", "percent_off is not checked", line.Path, line.Number)
	finding.Category, finding.Reasoning = "api-contract", "The team's rules ask for a check, and a value such as 150 is accepted."
	finding.Recommendation = "Refuse a value outside 0 to 100."
	return finding
}
