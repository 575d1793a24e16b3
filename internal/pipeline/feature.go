package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/text"
)

// FeatureTask returns the task of a feature that is read whole, outside any change, with the answers that are stored.
// With toolsOnly, no model is asked.
func (p *Pipeline) FeatureTask(ctx context.Context, feature *mapper.Feature, toolsOnly bool) (task *Task, err error) {
	judge := findings.WholeFeature{Known: p.Stored.Known, RunID: p.RunID, Content: featuremap.ContentDigest(feature)}
	task = &Task{linted: featuremap.PathsOf(feature), skipsModels: toolsOnly}
	task.merge = func(_ context.Context, reports []findings.Report, finished []string) ([]findings.Candidate, error) {
		candidates := judge.Judge(reports, finished)
		for i := range candidates {
			candidates[i].Finding.FeatureID = feature.Record.ID
		}
		return candidates, nil
	}
	// The built-in checks always run on likely secret files, which nothing else reads.
	everyFile := slices.Contains(p.Lanes.Names(false), findings.BuiltinLane)
	for _, file := range feature.Files {
		if everyFile || file.Secret {
			task.checked = append(task.checked, file.Path)
		}
	}
	if toolsOnly || !p.Lanes.HasModel() {
		return task, nil
	}
	parts, err := p.partsOf(feature, prompt.WholeFeature)
	if err != nil {
		return nil, err
	}
	for _, l := range p.Lanes.models() {
		for _, part := range parts {
			task.Questions = append(task.Questions, p.newQuestion(l, part, prompt.Hints{}, 0, nil))
		}
	}
	task.Questions, err = findStored(ctx, task.Questions)
	return task, cmp.Or(err, ctx.Err())
}

// partsOf divides all that a model may be shown of a feature. Likely secret files are never in it.
func (p *Pipeline) partsOf(feature *mapper.Feature, subject prompt.Subject) ([]material, error) {
	whole := prompt.Feature{Record: feature.Label()}
	paths := lists.Map(feature.Files, func(file mapper.File) string { return file.Path })
	for _, path := range slices.DeleteFunc(append(paths, feature.Deleted...), p.Map.View.Withholds) {
		file, err := p.showableFile(path)
		if err != nil {
			return nil, err
		}
		whole.Files = append(whole.Files, file)
	}
	for _, ref := range feature.Record.ContextFiles {
		// Context is a help, not a promise, so a file that cannot be read is left out.
		if content, err := p.Map.View.Read(ref.Path); err == nil {
			whole.Context = append(whole.Context, prompt.File{Path: ref.Path, Lines: text.Lines(content)})
		}
	}
	room, err := p.room(subject)
	if err != nil {
		return nil, err
	}
	// No part has more rules than one that shows every file.
	parts, err := whole.Parts(room - prompt.SizeOfRules(p.rulesForWhole(featuremap.PathsOf(feature)).Text()))
	return p.materialOfParts(parts, subject), err
}

func (p *Pipeline) materialOfParts(parts []*prompt.Part, subject prompt.Subject) []material {
	all := make([]material, len(parts))
	for i, part := range parts {
		all[i] = material{
			subject: subject, code: part.Code, Paths: part.Paths, shows: part.Paths, Rules: p.rulesForWhole(part.Paths),
			halves: func() []material { return p.materialOfParts(part.Halves(), subject) },
		}
	}
	return all
}

// rulesForWhole returns the rules of a prompt that shows these files whole. In a change only the changed ones count.
func (p *Pipeline) rulesForWhole(paths []string) rules.Choice {
	if diff := p.Session.Diff; diff != nil {
		var changed []string
		for _, path := range paths {
			if change, found := diff.Change(path); found {
				changed = append(changed, change.Names()...)
			}
		}
		paths = changed
	}
	return p.Rules.For(rules.Limit(p.Session.Settings.Review.PromptBytes), paths...)
}
