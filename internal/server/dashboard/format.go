package dashboard

import (
	"fmt"
	"html/template"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"duration":  duration,
		"millis":    func(ms int64) string { return duration(time.Duration(ms) * time.Millisecond) },
		"answered":  hasTranscript,
		"until":     until,
		"repoID":    mirror.Key,
		"branch":    branch,
		"commit":    commit,
		"thousands": thousands,
		"dollars":   text.Dollars,
		"cost":      cost,
		"gauge":     gaugeOf,
		"rule":      ruleInWords,
		"prose":     report.ProseHTML,
		"inline":    report.InlineHTML,
		"took":      took,
		"name":      repoName,
		"percent":   func(value float64) string { return fmt.Sprintf("%.2f%%", value) },
		// Escaping leaves in the characters that reorder the text around them.
		"plain": func(value any) string { return text.Printable(fmt.Sprint(value)) },
		"code":  codeLines,
	}
}

func duration(d time.Duration) string {
	switch {
	case d == 0:
		return "0 s"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%g s", d.Round(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%d days", d/(24*time.Hour))
	}
}

// splitName is a repository's name, cut before its last part so that this can stand out.
type splitName struct{ Parent, Base string }

func repoName(repo string) splitName {
	parent, base := path.Split(strings.TrimPrefix(repo, "https://"))
	return splitName{parent, base}
}

func isCommitID(name string) bool {
	return len(name) >= 40 && strings.Trim(name, "0123456789abcdefABCDEF") == ""
}

// branch returns the name that a run was asked for by, unless that is a commit's id.
func branch(run queue.Run) string {
	switch {
	case run.Pull != nil && run.Pull.Branch != "":
		return run.Pull.Branch
	case isCommitID(run.Head) || strings.HasPrefix(run.Commit, run.Head):
		return ""
	default:
		return run.Head
	}
}

func commit(run queue.Run) string {
	if run.Commit == "" && isCommitID(run.Head) {
		run.Commit = run.Head
	}
	return fmt.Sprintf("%.10s", run.Commit)
}

func until(t time.Time) string {
	if left := time.Until(t).Round(time.Second); left > 0 {
		return "in " + duration(left)
	}
	return "as soon as it can start"
}

func thousands(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func amount(a spend.Amount) string {
	switch tokens := thousands(a.Tokens) + " tokens"; {
	case a == spend.Amount{}:
		return "nothing"
	case a.USD == 0:
		return tokens
	case a.Tokens == 0:
		return text.Dollars(a.USD)
	default:
		return text.Dollars(a.USD) + ", " + tokens
	}
}

// cost is in dollars where they are known.
func cost(usage state.Usage) string {
	switch tokens := usage.InputTokens + usage.OutputTokens; {
	case usage.CostUSD > 0:
		return text.Dollars(usage.CostUSD)
	case tokens > 0:
		return thousands(tokens) + " tokens"
	case usage.Calls == 1:
		return "1 call"
	default:
		return thousands(usage.Calls) + " calls"
	}
}

func ruleInWords(rule state.Rule) string {
	return map[state.Rule]string{
		"L1": "A lock that cannot be read is stale after a short grace.",
		"L2": "A lock from this machine is live for as long as the kernel says that its process holds it.",
		"L3": "A lock from this machine is live for as long as its process exists.",
		"L4": "A lock from elsewhere is live for as long as its holder keeps renewing it.",
	}[rule]
}

func took(run queue.Run) string {
	switch {
	case run.StartedAt.IsZero():
		return "–"
	case run.FinishedAt.IsZero():
		return duration(time.Since(run.StartedAt))
	default:
		return duration(run.FinishedAt.Sub(run.StartedAt))
	}
}

type codeLine struct {
	Number int
	Text   string
	Cited  bool
}

func codeLines(item report.Item) []codeLine {
	if item.Excerpt == nil || len(item.Finding.Evidence) == 0 {
		return nil
	}
	cited := item.Finding.Evidence[0]
	lines := make([]codeLine, len(item.Excerpt.Lines))
	for i, line := range item.Excerpt.Lines {
		number := item.Excerpt.Start + i
		lines[i] = codeLine{number, text.Printable(line), number >= int(cited.StartLine) && number <= int(max(cited.StartLine, cited.EndLine))}
	}
	return lines
}
