//go:build agents && linux

package agents

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// Here the agent is the caller: Claude Code starts `clawrun mcp`, which asks a scripted reviewer.
func TestClaudeCallsTheMCPServer(t *testing.T) {
	described := claude()
	described.planted = func(*world) harness.Files { return harness.Files{} }
	w := newWorld(t, described)
	w.repo.Write(harness.Files{"cart.go": before + " // BUG(high): Skips the first price\n"})
	reviewer := harness.NewModel(t)
	agent := harness.NewCLI(t, w.repo.Dir)
	add := []string{"mcp", "add", "clawrun"}
	for _, variable := range reviewer.Env() {
		add = append(add, "--env", variable)
	}
	add = append(add, "--", agent.Path, "mcp", "--max-calls", "20")
	agent.Path, agent.Env = filepath.Join(w.bin, "claude"), w.env
	agent.Run(add...).WantExit(0)

	w.model.play(
		turn{tool: "mcp__clawrun__review_change", input: object{"change": "uncommitted"}},
		turn{tool: "mcp__clawrun__list_findings", input: object{}},
		turn{text: "There is one finding."},
	)
	agent.WithStdin(promptStart).Run("-p", "--allowedTools", "mcp__clawrun").WantExit(0)
	reviewer.WantCount(1)
	requests, _ := w.model.seen()
	if len(requests) != 3 || !strings.Contains(requests[1], `\"verdict\":\"fail\"`) || strings.Count(requests[2], "Skips the first price") < 2 {
		last := requests[len(requests)-1]
		t.Errorf("the agent's model did not get both results in %d requests; the last begins: %.6000s", len(requests), last)
	}
}
