package review

import (
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
)

// featuresInScope returns the features that the verdict speaks for, and the root of the project
// that the options keep to, if they do.
func featuresInScope(m *featuremap.Map, diff *repo.Diff, options *Options, program string) (features []*mapper.Feature, project string, err error) {
	if features, err = namedFeatures(m, options.Features, program); err != nil {
		return nil, "", err
	}
	if diff != nil {
		dependents := map[string]bool{}
		if options.WithDependents {
			dependents = dependentsOfChange(m, diff)
		}
		features = slices.DeleteFunc(features, func(f *mapper.Feature) bool { return !isChanged(f, diff) && !dependents[f.Record.ID] })
	}
	if options.Project != "" {
		var inProject func(file string) bool
		if project, inProject, err = m.Project(options.Project); err != nil {
			return nil, "", err
		}
		features = slices.DeleteFunc(features, func(f *mapper.Feature) bool { return !slices.ContainsFunc(featuremap.PathsOf(f), inProject) })
	}
	return features, project, nil
}

// namedFeatures returns the features with these ids, or all if ids is nil.
func namedFeatures(m *featuremap.Map, ids []string, program string) ([]*mapper.Feature, error) {
	var features []*mapper.Feature
	if ids == nil {
		for i := range m.Features {
			features = append(features, &m.Features[i])
		}
		return features, nil
	}
	seen := map[string]bool{}
	for _, id := range ids {
		feature, found := m.Named(id, ids)
		if !found {
			return nil, config.Invalid("feature not found: %.200q; --feature and --feature-list take ids as `%s review --all --dry-run` lists them", id, program)
		}
		if !seen[id] {
			seen[id], features = true, append(features, feature)
		}
	}
	return features, nil
}

func isChanged(feature *mapper.Feature, diff *repo.Diff) bool {
	return slices.ContainsFunc(featuremap.PathsOf(feature), func(file string) bool {
		_, changed := diff.Change(file)
		return changed
	})
}

// dependentsOfChange returns the ids of the features that use a changed one.
func dependentsOfChange(m *featuremap.Map, diff *repo.Diff) map[string]bool {
	ids := map[string]bool{}
	for id, feature := range m.ByID {
		if isChanged(feature, diff) {
			for _, dependent := range m.Dependents(id) {
				ids[dependent] = true
			}
		}
	}
	return ids
}
