package lessons

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
)

// RuleFile is where suggested rules go.
const RuleFile = "REVIEW.md"

// Suggestion is a rule for each kind of finding that was dismissed more than once.
type Suggestion struct {
	// Groups holds the lessons behind each rule.
	Groups [][]findings.Lesson `json:"groups"`
	// Patch is for git apply. It is empty if there are no groups.
	Patch string `json:"patch"`
}

// Repeated groups the lessons that have much the same title, or much the same reason. The largest group comes first.
func (b Book) Repeated() [][]findings.Lesson {
	// A reason of fewer words, such as "false positive", fits any finding.
	const likeTitle, likeReason, minReasonWords = 0.5, 0.7, 4
	type wording struct{ title, reason anchor.Words }
	var firsts []wording
	groups := [][]findings.Lesson{}
	for _, lesson := range b.Lessons {
		own := wording{anchor.WordsOf(lesson.Title), anchor.WordsOf(lesson.Reason)}
		i := slices.IndexFunc(firsts, func(first wording) bool {
			return own.title.Likeness(first.title) >= likeTitle || len(own.reason) >= minReasonWords && own.reason.Likeness(first.reason) >= likeReason
		})
		if i < 0 {
			i, firsts, groups = len(groups), append(firsts, own), append(groups, nil)
		}
		groups[i] = append(groups[i], lesson)
	}
	slices.SortStableFunc(groups, func(a, b []findings.Lesson) int { return len(b) - len(a) })
	return slices.DeleteFunc(groups, func(group []findings.Lesson) bool { return len(group) < 2 })
}

// Suggest adds to the rule file, which is nil if there is none, a rule for each group that it does not cite yet.
// prefix is the root's path within its repository.
func (b Book) Suggest(file *patch.File, prefix string) (Suggestion, error) {
	after := *cmp.Or(file, &patch.File{Mode: 0o644})
	content := string(after.Content)
	groups := slices.DeleteFunc(b.Repeated(), func(group []findings.Lesson) bool {
		return slices.ContainsFunc(group, func(lesson findings.Lesson) bool { return strings.Contains(content, lesson.ID) })
	})
	if len(groups) == 0 {
		return Suggestion{Groups: groups}, nil
	}
	if text.EncodingOf(after.Content) != text.UTF8 {
		return Suggestion{}, config.Invalid("%s is not UTF-8 text; save it as that", RuleFile)
	}
	var added string
	if content == "" {
		added = "# Rules for reviewers\n"
	} else if !strings.HasSuffix(content, "\n") {
		added = "\n"
	}
	for _, group := range groups {
		added += ruleFor(group)
	}
	if strings.Contains(content, "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	after.Content = []byte(content + added)
	return Suggestion{Groups: groups, Patch: string(patch.Changes{{Path: RuleFile, Before: file, After: &after}}.Diff(prefix))}, nil
}

// ruleFor words a rule in Markdown. What it quotes stays text, so no @name in it imports a file.
func ruleFor(group []findings.Lesson) string {
	const maxCited = 5
	folder, place := path.Dir(group[0].Path), ""
	for _, lesson := range group {
		for folder != path.Dir(folder) && !strings.HasPrefix(lesson.Path, folder+"/") {
			folder = path.Dir(folder)
		}
	}
	if folder != "." {
		place = " under " + report.Inline(folder+"/")
	}
	rule := fmt.Sprintf("\nFindings like \"%s\" were dismissed %d times%s. Do not report one where such a reason holds:\n\n",
		report.Inline(group[0].Title), len(group), place)
	for _, lesson := range group[:min(len(group), maxCited)] {
		rule += "- From " + report.Inline(fmt.Sprintf("`%s`, %s (%s): %s", lesson.Change, lesson.Path, lesson.ID, lesson.Reason)) + "\n"
	}
	return rule
}
