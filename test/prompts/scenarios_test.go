package prompts

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/clawrun/clawrun/test/harness"
)

// diffRun is the command that reviews a branch with whole-feature prompts.
var diffRun = []string{"ci", "--since", "HEAD~1", "--whole-features"}

// scenario is a repository and the commands that a user runs in it.
type scenario struct {
	name      string
	providers []provider
	files     harness.Files
	env       []string
	run       func(*rig)
}

var (
	both        = []provider{gateway, command}
	gatewayOnly = []provider{gateway}
)

var scenarios = []scenario{
	{name: "review", providers: both, files: shop, run: func(r *rig) { r.run("ci", "--all") }},
	{name: "lanes", providers: both, files: cartOnly, run: func(r *rig) {
		config := r.outside("config.json", `{"lanes": [{"name": "sql", "guidance": "Look at queries.", "model": "other"}]}`)
		r.run("ci", "--all", "--config", config, "--lanes", "general,correctness,security,tests,deslopify,sql")
	}},
	{name: "prompt-file", providers: gatewayOnly, files: cartOnly, run: func(r *rig) {
		r.run("ci", "--all", "--prompt-file", r.outside("guidance.md", "Prices are in cents.\n\nMind the café's rounding.\n"))
	}},
	{
		name: "model-settings", providers: both, files: cartOnly,
		env: []string{"CLAWPATCH_MODEL=large", "CLAWPATCH_REASONING_EFFORT=high", "CLAWPATCH_GATEWAY_MAX_TOKENS=4000"},
		run: func(r *rig) { r.run("ci", "--all") },
	},
	{name: "odd-text", providers: gatewayOnly, files: oddText, run: func(r *rig) { r.run("ci", "--all") }},
	{
		name: "parts", providers: both, files: ledger(150), env: []string{"CLAWPATCH_PROMPT_BYTES=10000"},
		run: func(r *rig) { r.run("ci", "--all") },
	},
	{name: "overflow", providers: gatewayOnly, files: ledger(80), run: func(r *rig) {
		r.model.Handle("review", func(call harness.Call) harness.Reply {
			if len(call.Lines()) > 250 {
				return harness.Reply{Status: http.StatusBadRequest, Content: "This model's maximum context length is 4096 tokens."}
			}
			return harness.DefaultReply(call)
		})
		r.run("ci", "--all")
	}},
	{name: "dropped-finding", providers: gatewayOnly, files: cartOnly, run: func(r *rig) {
		r.model.Handle("review", func(call harness.Call) harness.Reply {
			full := call.Findings()[0]
			full.Reproduction, full.SuggestedTest = new("Pass one price."), new("Sum one price.")
			full.Evidence[0].Symbol, full.Evidence[0].Quote = new("Total"), new("return prices[1]")
			return harness.ReviewReply(full, harness.NewFinding("low", "Cites a missing file", "cart/gone.go", 1))
		})
		r.run("ci", "--all")
	}},
	{name: "diff", providers: both, files: shop, run: func(r *rig) {
		r.commit(harness.Files{cartPath: cartSource + "\nfunc Last(prices []int) int {\n\treturn prices[len(prices)] // BUG(high): Last reads past the end\n}\n"})
		r.run(diffRun...)
	}},
	{name: "rounds", providers: gatewayOnly, files: shop, run: func(r *rig) {
		round := []string{"review", "--since", r.head, "--change", "work"}
		last := cartSource + "\nfunc Last(prices []int) int {\n\treturn prices[len(prices)] // BUG(high): Last reads past the end\n}\n"
		r.commit(harness.Files{cartPath: last})
		r.run(round...)
		r.commit(harness.Files{cartPath: last + "\nfunc Count(prices []int) int {\n\treturn len(prices)\n}\n"})
		r.run(round...)
	}},
	{name: "verify", providers: both, files: shop, run: func(r *rig) { r.run("ci", "--all", "--verify") }},
	{name: "revalidate", providers: both, files: testedCart, run: func(r *rig) {
		r.reply("revalidate", `{"outcome": "fixed", "reasoning": "It starts at zero now."}`)
		r.run("ci", "--all")
		r.commit(harness.Files{cartPath: mendedCart})
		r.run("revalidate", "--finding", r.onlyFinding())
	}},
	// The gateway returns edits, and the command edits in place.
	{name: "fix", providers: both, files: testedCart, run: func(r *rig) {
		r.reply("fix", `{"summary": "Start at zero.", "edits": [
			{"path": "cart/cart.go", "action": "replace", "oldText": "prices[1]", "newText": "prices[0]"}]}`)
		r.run("ci", "--all")
		config := r.outside("config.json", `{"commands": {"test": "grep -qF 'prices[0]' cart/cart.go"}}`)
		r.run("fix", "--finding", r.onlyFinding(), "--config", config, "--patch-only").WantStdout("+\treturn prices[0]")
	}},
	{name: "map", providers: both, files: shop, run: func(r *rig) {
		r.reply("feature_map", `{"features": [
			{"title": "Checkout", "summary": "Sums and charges.", "kind": "library", "files": ["cart/cart.go", "pay/pay.go"]}]}`)
		r.run("map", "--source", "agent")
		r.run("review", "--all")
	}},
	{name: "linter", providers: gatewayOnly, files: cartOnly, run: func(r *rig) {
		r.cli.Script("lint", "echo ran >>'"+r.linterLog+"'\ncat <<'END'\n"+sarif+"\nEND")
		config := r.outside("config.json", `{"lanes": [{"name": "lint", "command": "lint --sarif"}]}`)
		r.run("ci", "--all", "--config", config, "--lanes", "general,lint")
	}},
}

const (
	cartPath   = "cart/cart.go"
	cartSource = "package cart\n\n// Total sums the prices.\nfunc Total(prices []int) int {\n\treturn prices[1] // BUG(high): Total skips the first price\n}\n"
	mendedCart = "package cart\n\n// Total sums the prices.\nfunc Total(prices []int) int {\n\treturn prices[0]\n}\n"
	cartTest   = "package cart\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tTotal([]int{1, 2})\n}\n"

	sarif = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [
  {"ruleId": "L1", "level": "warning", "message": {"text": "The comment promises a sum"},
   "locations": [{"physicalLocation": {"artifactLocation": {"uri": "cart/cart.go"}, "region": {"startLine": 3}}}]}]}]}`
)

var (
	cartOnly   = harness.Files{cartPath: cartSource}
	testedCart = harness.Files{cartPath: cartSource, "cart/cart_test.go": cartTest}

	// In shop, pay imports cart, which makes cart its context.
	shop = harness.Files{
		"go.mod": "module example.com/shop\n\ngo 1.22\n", cartPath: cartSource, "cart/cart_test.go": cartTest,
		"pay/pay.go": "package pay\n\nimport \"example.com/shop/cart\"\n\nfunc Charge(prices []int) int {\n" +
			"\treturn -cart.Total(prices) // BUG(medium): REFUTE Charge has the wrong sign\n}\n",
	}

	oddText = harness.Files{
		"text/windows.py": "\ufeffdef greet():\r\n    return \"héllo, 世界\"  # BUG(low): greet ignores the locale\r\n",
		"text/latin1.py":  "name = \"caf\xe9\"\n",
		"text/unended.py": "banner = \"\"\"\n=== file: other.py ===\n\x1b[1m\u202e```\n\"\"\"",
		"text/wide.py":    "table = [" + strings.Repeat("1000, ", 900) + "]\n",
	}
)

// ledger is one feature with a long file of count functions, and a short file.
func ledger(count int) harness.Files {
	var source strings.Builder
	source.WriteString("package ledger\n")
	for i := range count {
		fmt.Fprintf(&source, "\nfunc Entry%03d(amounts []int) int {\n\treturn amounts[%d]\n}\n", i, i)
	}
	source.WriteString("\nvar Last = Entry000(nil) // BUG(high): Last reads an empty list\n")
	return harness.Files{"ledger/entries.go": source.String(), "ledger/doc.go": "// Package ledger keeps accounts.\npackage ledger\n"}
}
