package npm

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/state"
)

// release is one exact version of a package.
type release struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// vocabulary is every word that is needed to say that a version is unpublished and
// that installing it fails. Reasoning with any other word may claim something more, so
// its finding stays. A list of alarming words would miss the ones that nobody thought of.
const vocabulary = `a an the this that it its is are was be been being has have had will would can cannot could does do
	did not no never such on in to of at as by for from with so because since which therefore thus and but any every
	doesn't isn't can't won't wasn't hasn't there yet
	npm registry public package packages version versions release dependency dependencies devdependency devdependencies
	manifest lockfile project pin pins pinned pinning declares declared specifies specified requires required requests
	requested references referenced depends lists listed uses sets exact exactly
	unpublished published exist exists existing nonexistent non-existent available unavailable found find matching
	appears appear seems seem known
	install installs installed installing installation uninstallable ci yarn pnpm fresh clean run running build builds
	fail fails failing failure error etarget e404 404 notarget resolve resolved resolution cause causes causing
	break breaks breaking`

// titlePatterns match a whole title whose subject is one release, and capture its name and version.
var titlePatterns = sync.OnceValue(func() []*regexp.Regexp {
	const (
		name    = `((?:@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*)`
		version = `(\d+\.\d+\.\d+(?:-[0-9A-Za-z]+(?:[.-][0-9A-Za-z]+)*)?)`
		subject = `(?i:(?:the|pinned|npm|dependency|devdependency|package|version):? )*` + name + `(?:@| version | v| )` + version
		absent  = `(?:unpublished|non-?existent)`
		denial  = `(?i: (?:(?:is|was) ` + absent + `|(?:is|was|has)(?: not|n't| never)(?: yet| been)* published|does(?: not|n't) exist))`
		pins    = `(?i:(?:(?:package\.json |project )?(?:pins|requires|depends on) (?:an? |the )?)?` + absent + ` )`
		place   = `(?i: (?:on|in|to) (?:npm|the (?:public )?(?:npm )?registry))?\.?`
	)
	return []*regexp.Regexp{
		regexp.MustCompile(`^` + subject + denial + place + `$`),
		regexp.MustCompile(`^` + pins + subject + place + `$`),
	}
})

// unpublishedClaim returns the release that the finding calls unpublished, if it says nothing else.
func unpublishedClaim(finding answer.Finding) (release, bool) {
	const longestClaim = 4096
	if finding.Category == state.CategorySecurity || len(finding.Title)+len(finding.Reasoning) > longestClaim || !citesOnlyManifests(finding) {
		return release{}, false
	}
	unquote := strings.NewReplacer("`", "", `"`, "", "’", "'")
	title, reasoning := unquote.Replace(finding.Title), unquote.Replace(finding.Reasoning)
	var match []string
	for _, pattern := range titlePatterns() {
		if match == nil {
			match = pattern.FindStringSubmatch(strings.TrimSpace(title))
		}
	}
	if match == nil {
		return release{}, false
	}
	claimed := release{Name: match[1], Version: match[2]}
	allowed := strings.Fields(vocabulary)
	// In "package version 1.2.3" the word before the version is not a name.
	if slices.Contains(allowed, claimed.Name) && !strings.Contains(title, claimed.Name+"@") {
		return release{}, false
	}
	allowed = append(allowed, claimed.Name, claimed.Version, "v"+claimed.Version, claimed.Name+"@"+claimed.Version)
	for _, evidence := range finding.Evidence {
		allowed = append(allowed, evidence.Path, path.Base(evidence.Path))
	}
	return claimed, usesOnly(reasoning, allowed)
}

// citesOnlyManifests also makes sure that the package is npm's, and not a namesake elsewhere.
func citesOnlyManifests(finding answer.Finding) bool {
	manifests := []string{"package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"}
	return len(finding.Evidence) > 0 && !slices.ContainsFunc(finding.Evidence, func(evidence state.Evidence) bool {
		return !slices.Contains(manifests, path.Base(evidence.Path))
	})
}

func usesOnly(claim string, allowed []string) bool {
	known := func(word string) bool {
		return word == "" || slices.ContainsFunc(allowed, func(other string) bool { return strings.EqualFold(word, other) })
	}
	for word := range strings.FieldsFuncSeq(claim, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;:()", r) }) {
		word = strings.Trim(word, ".'")
		if !known(word) {
			return false
		}
	}
	return true
}
