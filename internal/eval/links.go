package eval

import (
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

// Link says why a later commit counts as the fix of a change.
type Link string

// The links, surest first.
const (
	LinkListed   Link = "listed"
	LinkReverts  Link = "reverts"
	LinkNames    Link = "names"
	LinkRewrites Link = "rewrites"
)

// shortestID is the length at which git abbreviates.
const shortestID = 7

// reference is a commit's id, or a pull request's number or address.
const reference = `(?:[\w./-]*[#!]|\S*/(?:pull|pulls|merge_requests|commit)/)?([0-9a-f]{7,64}|\d+)\b`

var (
	fixWords = text.Pattern(`(?i)\b((bug|hot)?fix(es|ed|ing)?|bugs?|regress\w*|crash\w*|panics?|broken?|breaks|leaks?|deadlocks?|rac[ey]|incorrect(ly)?|wrong(ly)?|revert)\b`)
	// A body mentions small fixes in passing, so fewer words count there.
	fixWordsOfBody = text.Pattern(`(?im)\b(regression|crash(es|ed)?|panics?|deadlocks?|accidental(ly)?|mistakenly)\b|^fixes:`)
	// choreWords mark a fix of something other than what the code does.
	choreWords = text.Pattern(`(?i)^(feat|chore|refactor|perf)\b|\b(typos?|spelling|grammar|wording|docs?|documentation|readme|changelog|comments?|` +
		`lint\w*|style|formatting|whitespace|indentation|warnings?|tests?|flaky|ci|deps|bump)\b`)

	revertedCommit = text.Pattern(`(?i)\breverts(?: commit)?\s+` + reference)
	revertedTitle  = text.Pattern(`^[Rr]evert:? "(.+)"`)
	// A message that says one of these has blamed what follows.
	blamed = text.Pattern(`(?im)(?:^fixes:|\b(?:regress\w*|broken?|caused)\s+(?:\w+\s+){0,2}?(?:by|in|from|since|with|after))\s+(?:(?:commit|PR|MR)\s*)?[(\x60]?` + reference)
	// These blame only in a fix.
	origin = text.Pattern(`(?i)\b(?:introduc\w+\s+(?:by|in|with)|since|after|fix(?:es|ed)?)\s+(?:(?:commit|PR|MR)\s*)?[(\x60]?` + reference)

	pullNumber = text.Pattern(`(?m)\A.* \([#!](\d+)\)$|\AMerge pull request #(\d+)|^See merge request \S*!(\d+)$|\bCloses #(\d+)`)
	pullSuffix = text.Pattern(` \([#!]\d+\)$`)
)

func (c commit) isChore() bool { return choreWords().MatchString(c.subject()) }

// isFix reports whether a commit says that it mends what code does.
func (c commit) isFix() bool {
	return (fixWords().MatchString(c.subject()) || fixWordsOfBody().MatchString(c.message)) && !c.isChore()
}

// namesCulprit reports whether a commit says which one it reverts or mends, so that its lines blame no other.
func (c commit) namesCulprit() bool {
	isCommit := func(found []string) bool { return len(found[1]) >= shortestID }
	return revertedCommit().MatchString(c.message) || revertedTitle().MatchString(c.subject()) || slices.ContainsFunc(blamed().FindAllStringSubmatch(c.message, -1), isCommit)
}

// names is what later messages may call a change by.
type names struct {
	commits, titles []string
	// numbers are those of its pull request, and of what it closes.
	numbers []string
	// isRevert is set if taking the change back only tries another one again.
	isRevert bool
}

// namesOf takes the commits of a change, its last first.
func namesOf(commits []commit) names {
	n := names{isRevert: revertedTitle().MatchString(commits[0].title())}
	for _, found := range pullNumber().FindAllStringSubmatch(commits[0].message, -1) {
		n.numbers = append(n.numbers, strings.Join(found[1:], ""))
	}
	for _, c := range commits {
		n.commits, n.titles = append(n.commits, c.id), append(n.titles, pullSuffix().ReplaceAllString(c.title(), ""))
	}
	return n
}

// linkFrom returns what a later commit's message says of the change, or "". sharesFiles says whether they touch the same file.
func (n names) linkFrom(later commit, sharesFiles bool) Link {
	reverted, title := revertedCommit().FindAllStringSubmatch(later.message, -1), revertedTitle().FindStringSubmatch(later.subject())
	// A title may have been used before, so it counts only where nothing more exact is said.
	byTitle := reverted == nil && title != nil && sharesFiles && slices.Contains(n.titles, pullSuffix().ReplaceAllString(title[1], ""))
	switch {
	case (byTitle || n.isAmong(reverted)) && !n.isRevert:
		return LinkReverts
	case n.isAmong(blamed().FindAllStringSubmatch(later.message, -1)) && !later.isChore(),
		later.isFix() && n.isAmong(origin().FindAllStringSubmatch(later.message, -1)):
		return LinkNames
	default:
		return ""
	}
}

func (n names) isAmong(references [][]string) bool {
	return slices.ContainsFunc(references, func(found []string) bool {
		name := strings.ToLower(found[1])
		isNumber := strings.ContainsAny(found[0], "#!/")
		return isNumber && slices.Contains(n.numbers, name) || len(name) >= shortestID && slices.ContainsFunc(n.commits, func(id string) bool { return strings.HasPrefix(id, name) })
	})
}
