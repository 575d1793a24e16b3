package prompt_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

const pay = `package pay

func Pay(user User, sum int) error {
	log(user)

	if sum <= 0 {
		return errSum
	}
	log(user)
	return charge(user, Rate(sum))
}
`

func cite(path string, start, end int, quote string) state.Evidence {
	return state.Evidence{Path: path, StartLine: state.Line(start), EndLine: state.Line(end), Quote: state.OptionalString(quote)}
}

// checked returns the places that survive, or why none does.
func checked(checkout *prompt.Checkout, evidence ...state.Evidence) string {
	finding, reason := checkout.Check(answer.Finding{Evidence: evidence})
	if reason != "" {
		return reason
	}
	var places []string
	for _, piece := range finding.Evidence {
		places = append(places, fmt.Sprintf("%s:%d-%d", piece.Path, piece.StartLine, piece.EndLine))
	}
	return strings.Join(places, " ")
}

// checkoutOf returns a tree of these files, of which the first few were shown.
func checkoutOf(shown int, files ...prompt.File) *prompt.Checkout {
	checkout := &prompt.Checkout{Open: func(path string) (prompt.File, bool) {
		for _, file := range files {
			if file.Path == path || file.OldPath == path && path != "" {
				return file, true
			}
		}
		return prompt.File{}, false
	}}
	for _, file := range files {
		checkout.Paths = append(checkout.Paths, file.Path)
	}
	checkout.Shown = checkout.Paths[:shown]
	return checkout
}

func payCheckout() *prompt.Checkout {
	owned := file("svc/pay.go", pay,
		repo.Hunk{Start: 5, Removed: []string{"\tmustOwn(user)", "\taudit(user)"}},
		repo.Hunk{Start: 6, Count: 1, Removed: []string{"\tif sum < 1 {"}})
	owned.OldPath = "svc/old.go"
	return checkoutOf(4, owned, file("a/real.go", "one\ntwo\u2028three\n"), file("odd\n.go", "x\n"),
		prompt.File{Path: "auth.go", Deleted: true, Hunks: []repo.Hunk{{Start: 1, Removed: []string{"func mustOwn() {}"}}}},
		file("tax.go", "func Rate(sum int) int {\n}\n"))
}

func TestCheck(t *testing.T) {
	const path = "svc/pay.go"
	checkout := payCheckout()
	for name, test := range map[string]struct {
		cited state.Evidence
		want  string
	}{
		"range":                     {cite(path, 6, 8, ""), "svc/pay.go:6-8"},
		"reversed range":            {cite(path, 8, 6, ""), "svc/pay.go:6-8"},
		"start only":                {cite(path, 6, 0, ""), "svc/pay.go:6-6"},
		"range past the end":        {cite(path, 10, 99, ""), "svc/pay.go:10-11"},
		"quote within the range":    {cite(path, 6, 8, "return errSum"), "svc/pay.go:6-8"},
		"wrong line":                {cite(path, 1, 1, "return errSum"), "svc/pay.go:7-7"},
		"nearest of two":            {cite(path, 11, 11, "log(user)"), "svc/pay.go:9-9"},
		"numbered quote":            {cite(path, 99, 99, "6+| \tif sum <= 0 {\n7| \t\treturn errSum"), "svc/pay.go:6-7"},
		"other numbering":           {cite(path, 0, 0, "6: if sum <= 0 {\r\n7: return errSum"), "svc/pay.go:6-7"},
		"changed white space":       {cite(path, 0, 0, "if sum<=0 { return errSum }"), "svc/pay.go:6-8"},
		"fenced quote":              {cite(path, 0, 0, "```go\nreturn errSum\n```"), "svc/pay.go:7-7"},
		"shortened quote":           {cite(path, 0, 0, "return charge(user, ...)"), "svc/pay.go:10-10"},
		"misquoted, right range":    {cite(path, 7, 7, "return nothing"), "svc/pay.go:7-7"},
		"symbol only":               {state.Evidence{Path: path, Symbol: "Pay"}, "svc/pay.go:3-3"},
		"hidden character":          {cite("a/real.go", 0, 0, "two\u2028three"), "a/real.go:2-2"},
		"dot path":                  {cite("./svc/pay.go", 3, 3, ""), "svc/pay.go:3-3"},
		"diff path":                 {cite("a/svc/pay.go", 3, 3, ""), "svc/pay.go:3-3"},
		"absolute path":             {cite("/src/shop/svc/pay.go", 3, 3, ""), "svc/pay.go:3-3"},
		"backslash and line":        {cite(`svc\pay.go:3`, 3, 3, ""), "svc/pay.go:3-3"},
		"base name":                 {cite("pay.go", 3, 3, ""), "svc/pay.go:3-3"},
		"name before the rename":    {cite("svc/old.go", 3, 3, ""), "svc/pay.go:3-3"},
		"path as shown":             {cite(`"odd\n.go"`, 1, 1, ""), "odd\n.go:1-1"},
		"quote from another file":   {cite("a/real.go", 1, 1, "return errSum"), "svc/pay.go:7-7"},
		"removed line":              {cite(path, 0, 0, "-| \tmustOwn(user)"), "svc/pay.go:4-6"},
		"replaced line":             {cite(path, 0, 0, "if sum < 1 {"), "svc/pay.go:6-6"},
		"both sides of a change":    {cite(path, 0, 0, "-if sum < 1 {\n+if sum <= 0 {"), "svc/pay.go:6-6"},
		"deleted file":              {cite("auth.go", 1, 1, "func mustOwn"), "auth.go:0-0"},
		"deleted file, no quote":    {cite("auth.go", 4, 9, ""), "auth.go:0-0"},
		"a file that was not shown": {cite("tax.go", 2, 2, "Rate(sum"), "tax.go:1-1"},
		"unknown file":              {cite("../pay.go", 1, 1, ""), `it cites "../pay.go", which is not in the checkout`},
		"invented":                  {cite(path, 99, 99, "eval(x)"), "svc/pay.go:0-0"},
		"nothing but a path":        {cite("a/real.go", 0, 0, ""), "a/real.go:0-0"},
	} {
		if got := checked(checkout, test.cited); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestCheckRemovesOnlyBadEvidence(t *testing.T) {
	checkout, good := payCheckout(), cite("svc/pay.go", 7, 7, "")
	if got := checked(checkout, good, cite("none", 1, 1, ""), good); got != "svc/pay.go:7-7" {
		t.Errorf("got %s", got)
	}
	if got := checked(checkout); got != "it gives no evidence" {
		t.Errorf("got %s", got)
	}
	for quote, want := range map[string]state.OptionalString{"invented()": "", "7| return errSum": "return errSum"} {
		finding, _ := checkout.Check(answer.Finding{Evidence: []state.Evidence{cite("svc/pay.go", 7, 7, quote)}})
		if got := finding.Evidence[0].Quote; got != want {
			t.Errorf("%q is kept as %q", quote, got)
		}
	}
}

func TestCheckedEvidenceIsAlwaysInAFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		owned, _ := drawFile(t, "f")
		checkout := checkoutOf(1, owned)
		number := rapid.OneOf(rapid.IntRange(-1, 40), rapid.Int())
		finding, reason := checkout.Check(answer.Finding{Evidence: []state.Evidence{cite(
			rapid.OneOf(rapid.Just("f"), rapid.String()).Draw(t, "path"), number.Draw(t, "start"), number.Draw(t, "end"),
			rapid.OneOf(rapid.SampledFrom([]string{"", "Lx x", "-| Lé", "L\nL"}), rapid.String()).Draw(t, "quote"))}})
		if reason != "" {
			return
		}
		got := finding.Evidence[0]
		if got.Path != "f" || got.StartLine < 0 || got.EndLine < got.StartLine || len(owned.Lines) > 0 && int(got.EndLine) > len(owned.Lines) {
			t.Fatalf("kept %+v of a file with %d lines", got, len(owned.Lines))
		}
		if sent := prompt.Verify(finding, []prompt.File{owned}, "", "", 3000).Prompt; len(sent) > 3000 || !strings.Contains(sent, "=== file: f ===") {
			t.Fatalf("the verification has %d bytes:\n%s", len(sent), sent)
		}
	})
}

func TestVerifyShowsTheCitedCodeWithinTheBudget(t *testing.T) {
	long := file("long.go", functions(900))
	files := []prompt.File{file("other.go", "uncited\n"), long, file("min.js", strings.Repeat("a();", 9000)+"eval(x);\n")}
	claim := answer.Finding{Title: "Too eager", Reasoning: strings.Repeat("Because. ", 5000), Evidence: []state.Evidence{
		cite("long.go", 2000, 2000, ""), cite("long.go", 7000, 7000, ""), cite("min.js", 1, 1, "eval(x)"),
	}}
	sent := prompt.Verify(claim, files, "", "", 8000).Prompt
	for _, want := range []string{"title: Too eager", `"outcome"`, "\n1990| ", "\n2000| " + long.Lines[1999], "\n7010| ", "eval(x);\n"} {
		if !strings.Contains(sent, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if len(sent) > 8000 || strings.Contains(sent, "uncited") {
		t.Errorf("%d bytes:\n%s", len(sent), sent)
	}
}
