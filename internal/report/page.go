package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// openCards is how many findings start unfolded.
	openCards = 10
	// mapAspect is the width of the coverage map over its height, on a wide screen.
	mapAspect = 3.5
)

// page is what the HTML template shows.
type page struct {
	// Owner is what findings are grouped by: in a change their file, and else their feature.
	Owner string
	*Report
	Name, Headline       string
	Facts                []labelled
	Gaps, Drops, Skipped []GapGroup
	Meters               []meter
	Tiles                []tile
	Cards                []card
	// The choices of the filters.
	Severities, Standings, Categories, Owners []choice
}

type meter struct {
	Noun string
	state.Tally
}

// tile is a feature on the coverage map. Its box is in percent.
type tile struct {
	FeatureCoverage
	Box box
	// Tone is a severity, clean or unread.
	Tone, Caption string
}

// Label is the end of the path in the feature's title, which is what tells tiles apart.
// A title without a path is kept whole.
func (t tile) Label() string {
	title, _, _ := strings.Cut(t.Title, " (")
	return cmp.Or(title[strings.LastIndex(title, "/")+1:], t.Title, t.ID)
}

type card struct {
	state.Finding
	Feature string
	// Standing is what the status filter selects on.
	Standing      string
	Active, Open  bool
	Marks, Advice []labelled
	Note          string
	Code          []codeLine
}

type codeLine struct {
	Number int
	Text   string
	Cited  bool
}

type choice struct {
	Value, Label string
	Count        int
}

func newPage(r *Report) page {
	p := page{Report: r, Name: r.program(), Facts: r.facts(), Gaps: r.Gaps(), Drops: r.drops(), Skipped: r.skipped(), Owner: "file"}
	if c := r.Coverage; c != nil {
		p.Meters = []meter{{"files", c.Files}, {"lines", c.Lines}}
	}
	if r.Base == "" {
		p.Owner, p.Tiles = "feature", r.tiles()
		if r.Coverage != nil {
			p.Meters = slices.Insert(p.Meters, 0, meter{"features", r.Coverage.Features})
		}
	}
	items := r.sorted(func(Item) bool { return true })
	slices.SortStableFunc(items, func(a, b Item) int { return urgency(a) - urgency(b) })
	active := 0
	for i, item := range items {
		c := newCard(item)
		if r.Base != "" {
			c.FeatureID, c.Feature = item.place().Path, item.place().Path
		}
		c.Open = c.Active && i < openCards
		if c.Active {
			active++
		}
		p.Cards = append(p.Cards, c)
		p.Severities = tally(p.Severities, string(c.Severity), string(c.Severity))
		p.Standings = tally(p.Standings, c.Standing, c.Standing)
		p.Categories = tally(p.Categories, string(c.Category), string(c.Category))
		p.Owners = tally(p.Owners, c.FeatureID, c.Feature)
	}
	byLabel := func(a, b choice) int { return cmp.Compare(a.Label, b.Label) }
	slices.SortFunc(p.Categories, byLabel)
	slices.SortFunc(p.Owners, byLabel)
	slices.SortFunc(p.Severities, func(a, b choice) int { return state.Severity(a.Value).Rank() - state.Severity(b.Value).Rank() })
	p.Headline = count(active, "finding") + " to act on"
	if r.Unfinished() {
		p.Headline += ", and the review is incomplete"
	}
	return p
}

func tally(choices []choice, value, label string) []choice {
	i := slices.IndexFunc(choices, func(c choice) bool { return c.Value == value })
	if i < 0 {
		return append(choices, choice{Value: value, Label: label, Count: 1})
	}
	choices[i].Count++
	return choices
}

func newCard(item Item) card {
	f := item.Finding
	c := card{
		Finding: f, Feature: cmp.Or(item.FeatureTitle, f.FeatureID), Standing: string(f.Status), Active: item.Active(),
		Marks: item.marks(), Advice: item.advice(), Note: item.Finding.Note(),
	}
	switch {
	case !f.Status.Unresolved():
	case item.Refuted():
		c.Standing = "refuted"
	case item.Existing:
		c.Standing = "existing"
	}
	if item.Excerpt == nil {
		return c
	}
	cited := item.place()
	for i, line := range item.Excerpt.Lines {
		number := state.Line(item.Excerpt.Start + i)
		c.Code = append(c.Code, codeLine{
			Number: int(number), Text: text.Visible(line),
			Cited: cited.StartLine <= number && number <= max(cited.StartLine, cited.EndLine),
		})
	}
	return c
}

func (r *Report) tiles() []tile {
	found := map[string][]Item{}
	for _, item := range r.sorted(Item.Active) {
		found[item.Finding.FeatureID] = append(found[item.Finding.FeatureID], item)
	}
	features := slices.SortedStableFunc(slices.Values(r.Features), func(a, b FeatureCoverage) int { return b.Lines - a.Lines })
	weights := lists.Map(features, func(feature FeatureCoverage) float64 { return float64(max(1, feature.Lines)) })
	tiles := make([]tile, len(features))
	for i, b := range treemap(weights, box{Width: 100 * mapAspect, Height: 100}) {
		t := tile{FeatureCoverage: features[i], Box: box{b.X / mapAspect, b.Y, b.Width / mapAspect, b.Height}}
		switch items := found[t.ID]; {
		case !t.Reviewed:
			t.Tone, t.Caption = "unread", "not reviewed"
		case len(items) == 0:
			t.Tone, t.Caption = "clean", "nothing to act on"
		default:
			t.Tone, t.Caption = string(items[0].Finding.Severity), count(len(items), "finding")
		}
		tiles[i] = t
	}
	return tiles
}
