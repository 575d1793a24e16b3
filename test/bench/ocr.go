package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Open Code Review is the peer for pull requests. It has commands of its own, and asks only endpoints.
const ocrName = "ocr"

// ocrQuiet turns off its telemetry, and the update that its launcher would start.
var ocrQuiet = []string{"OCR_ENABLE_TELEMETRY=0", "OCR_NO_UPDATE=1"}

// ocrGroupSize is the most files that its prompt allows in a group.
const ocrGroupSize = 10

// reviewWithOCR measures its review of a commit. It exits 0 even if some files failed, so its result is read too.
func (t *trial) reviewWithOCR(ctx context.Context, url, commit string) (sample, error) {
	s, err := t.with("OCR_LLM_URL="+url+"/chat/completions", "OCR_LLM_TOKEN=scripted", "OCR_LLM_MODEL=scripted", "OCR_USE_ANTHROPIC=false").
		measure(ctx, "review", "--from", commit+"^", "--to", commit, "--format", "json", "--output", t.file("result.json"))
	if err != nil {
		return s, err
	}
	var result struct {
		Manifest struct {
			Coverage struct{ Failed []struct{ Path string } }
		}
	}
	content, err := os.ReadFile(t.file("result.json"))
	if err == nil {
		err = json.Unmarshal(content, &result)
	}
	if err != nil {
		return s, fmt.Errorf("read the result of %s: %w", t.name, err)
	}
	if failed := result.Manifest.Coverage.Failed; len(failed) > 0 {
		return s, errors.New(t.name + " failed to review " + failed[0].Path)
	}
	return s, nil
}

// answerOCR ends each review at once. It makes as few groups as are allowed, which costs the least and shows the most together.
func answerOCR(request *chatRequest) object {
	if len(request.Tools) > 0 {
		done := object{"id": "done", "type": "function", "function": object{"name": "task_done", "arguments": `{"state": "DONE"}`}}
		return object{"finish_reason": "tool_calls", "message": object{"role": "assistant", "tool_calls": []object{done}}}
	}
	prompt := request.prompt()
	if _, hasChange := linesOfDiffs(prompt); hasChange {
		return textChoice("Summary: A change.\nIssues\n(none)") // It asks for a plan.
	}
	var files []int
	for i := range regexp.MustCompile(`(?m)^\[\d+\] `).FindAllString(prompt, -1) {
		files = append(files, i)
	}
	var groups []object
	for group := range slices.Chunk(files, ocrGroupSize) {
		groups = append(groups, object{"label": fmt.Sprint("from ", group[0]), "files": group})
	}
	return jsonChoice(groups)
}

// linesOfDiffs is linesOf for a prompt that holds unified diffs.
func linesOfDiffs(prompt string) (shown map[place]bool, hasChange bool) {
	shown = map[place]bool{}
	file := ""
	for _, match := range regexp.MustCompile(`(?m)^(?:\+\+\+ (.+)|@@ -\S+ \+(\d+)(?:,(\d+))? @@)`).FindAllStringSubmatch(prompt, -1) {
		if match[1] != "" {
			file = strings.TrimPrefix(strings.TrimSpace(match[1]), "b/")
			continue
		}
		first, _ := strconv.Atoi(match[2]) // The pattern admits only digits.
		count, err := strconv.Atoi(match[3])
		if err != nil {
			count = 1 // A diff leaves out a count of one.
		}
		for line := first; line < first+count; line++ {
			shown[place{file, line}] = true
		}
		hasChange = true
	}
	return shown, hasChange
}
