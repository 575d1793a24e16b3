package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/state"
)

// material is the code of one question.
type material struct {
	subject prompt.Subject
	code    string
	// Paths are the files that the question is about, and shows all that it has lines of.
	Paths, shows []string
	// Rules are the team's rules in the prompt.
	Rules rules.Choice
	// group is nil for a whole feature.
	group *change.Group
	// halves returns the same code in two, or none if it cannot be divided.
	halves func() []material
}

// Question is some code, put to one lane's model.
type Question struct {
	material
	Call *ask.Question[ask.Answer]

	lane  *lane
	hints prompt.Hints
	// remake returns the question for other code or other hints.
	remake func(material, prompt.Hints) *Question
	// pass is above zero for a question that follows up on others.
	pass int
	// wasStored is set if the answer cost this run nothing. err says why there is none.
	wasStored bool
	err       error
	// unplaced is what the answer reports that has no place in the code.
	unplaced []state.Drop
}

func (p *Pipeline) instructions(l *lane, subject prompt.Subject) prompt.Instructions {
	return prompt.Instructions{
		Subject: subject, Lane: l.guidance, Extra: p.Guidance, ExplanationKey: ask.ExplanationKey(l.client), Budget: p.Session.Settings.Review.PromptBytes,
	}
}

// room returns how much code and rules fit in the prompts of every lane.
func (p *Pipeline) room(subject prompt.Subject) (int, error) {
	least := prompt.DefaultBudget
	for i, l := range p.Lanes.models() {
		room, err := p.instructions(l, subject).Room()
		if err != nil {
			return 0, err
		}
		if i == 0 || room < least {
			least = room
		}
	}
	return least, nil
}

// newQuestion prepares a call. One with a pass above zero is about the findings that it lists, and has a key of its own.
func (p *Pipeline) newQuestion(l *lane, code material, hints prompt.Hints, pass int, fits func(*ask.Answer) bool) *Question {
	if code.group != nil {
		hints.OtherFiles = code.group.OtherFiles()
	}
	text := p.instructions(l, code.subject).Review(code.code, code.Rules.Text(), hints)
	if pass > 0 {
		text.Key += fmt.Sprint(pass, text.Listed, p.Session.Base())
	}
	if !p.Lanes.sharesClient(l) {
		text.SharedBytes = 0
	}
	kind := ask.Kind[answer.Review]{
		Name: "review", Schema: answer.ChangeSchema(), Parse: answer.ParseReview, Fits: fits, Lookups: p.Lookups, Dir: p.Site.Dir,
		Language: p.Session.Settings.Review.Language,
		Keep:     func(review answer.Review) ask.Answer { return redactReview(p.Session.Redact, review) },
	}
	if code.subject == prompt.WholeFeature {
		// Outside a change, a commit elsewhere must not make every feature due again.
		kind.Schema, kind.CarriesOver = answer.ReviewSchema(), func(*ask.Answer) bool { return true }
	}
	for _, part := range code.Rules {
		if part.IsCut() {
			p.Session.Warn(fmt.Sprintf("a prompt has no room for all of %s: the rules for one file may take a quarter of "+
				"CLAWPATCH_PROMPT_BYTES, so shorten them or raise it", part.Rule.Source))
		}
	}
	return &Question{
		material: code, Call: kind.Question(p.Asker, l.client, text), lane: l, hints: hints, pass: pass,
		remake: func(code material, hints prompt.Hints) *Question { return p.newQuestion(l, code, hints, pass, fits) },
	}
}

// halved returns the question as two smaller ones, or none. Each open finding goes with its file, or else with the first.
func (q *Question) halved() []*Question {
	halves := q.halves()
	questions := make([]*Question, len(halves))
	for i, half := range halves {
		hints := q.hints
		hints.Open = slices.DeleteFunc(slices.Clone(hints.Open), func(f state.Finding) bool {
			return i != max(0, slices.IndexFunc(halves, func(m material) bool { return slices.Contains(m.Paths, findings.CitedPath(&f)) }))
		})
		questions[i] = q.remake(half, hints)
	}
	return questions
}

// reviewer says who answered, and about which files.
func (q *Question) reviewer() report.Reviewer {
	by := q.Call.Answer.By
	by.Name = cmp.Or(by.Name, string(q.lane.client.Name()))
	if by.IsNotable() {
		by.Paths = q.Paths
	}
	return by
}

// AllAnswered reports whether the store holds an answer to each of these questions.
func AllAnswered(questions []*Question) bool {
	return !slices.ContainsFunc(questions, func(q *Question) bool { return q.Call.Answer == nil })
}

// canLookUp reports whether a reviewer can find code that it is not shown. client may be nil.
func (p *Pipeline) canLookUp(client *provider.Client) bool {
	return client != nil && (client.ReadsCheckout() || p.Lookups > 0 && client.CanUseTools())
}
